// How Spark's processes talk to each other.
import type { Terms } from "./term.ts";

export const RPC_TERMS: Terms = {
  SparkEnv: {
    doc: "The services of one driver or executor, such as its RpcEnv, BlockManager, MapOutputTracker and memory manager. The driver's creates the master endpoints, and an executor's looks them up.",
    see: "endpoints",
    also: ["registerOrLookupEndpoint"],
  },
  RpcEnv: {
    doc: "One per process. It holds the process's named endpoints, and sends and receives for them.",
    see: "endpoints",
    also: ["NettyRpcEnv", "AkkaRpcEnv", "ActorSystem", "setupEndpoint"],
    older:
      "Before 1.4, processes talked through Akka actors. RpcEnv then wrapped Akka; Netty became its default in 1.6, and Akka went in 2.0.",
  },
  RpcEndpoint: {
    doc: "An object that receives messages under a name. Its life is onStart, any number of messages, and onStop. A ThreadSafeRpcEndpoint handles one message at a time, and an IsolatedRpcEndpoint has threads of its own.",
    see: "endpoints",
    also: ["ThreadSafeRpcEndpoint", "IsolatedRpcEndpoint", "IsolatedThreadSafeRpcEndpoint"],
    older: "Before 1.4, each was an Akka actor. The Master and the Worker stayed so until 1.5.",
  },
  RpcEndpointRef: {
    doc: "The address and name of an endpoint. `send` is one-way; `ask` waits for a reply, up to spark.rpc.askTimeout.",
    see: "get-locations rdd_1_0 --trace",
    also: ["NettyRpcEndpointRef", "ask", "askSync", "send"],
  },
  RpcAddress: {
    doc: "The host and port of an RpcEnv. With an endpoint's name it makes an RpcEndpointAddress, spark://NAME@HOST:PORT. blockctl addresses a process by its name.",
    see: "endpoints",
    also: ["RpcEndpointAddress"],
  },
  receiveAndReply: {
    doc: "An endpoint's handler for messages that were asked; it answers through an RpcCallContext. One-way messages go to `receive`.",
    see: "get-locations rdd_1_0 --trace",
    also: ["receive", "RpcCallContext"],
  },
  onStart: {
    doc: "Runs before an endpoint's first message, as OnStart is the first thing in its Inbox. A Worker and an executor register from it, and a Master starts looking for dead workers.",
    see: "register-executor e3 --trace-message onStart",
    also: ["preStart"],
    older: "Before 1.4, an actor had preStart.",
  },
  onStop: {
    doc: "Runs last, when an endpoint is stopped or its RpcEnv shuts down. A process that is killed never gets there.",
    see: "send StopBlockManagerMaster --trace",
  },
  onDisconnected: {
    doc: "Tells the endpoints of a process that a connection has closed. This is how a crash is noticed at once, while a frozen process must miss its heartbeats.",
    see: "kill-executor e1 --trace",
    also: ["RemoteProcessDisconnected"],
  },
  Dispatcher: { doc: "Puts each arriving message in its endpoint's Inbox.", see: "endpoints", also: ["MessageLoop"] },
  Inbox: {
    doc: "An endpoint's queue. A ThreadSafeRpcEndpoint takes one message at a time, so a handler that waits holds up the rest.",
    see: "pause e1; remove-block rdd_1_0 --no-wait; messages",
  },
  Outbox: {
    doc: "The queue of messages for one remote RpcAddress. It connects on first use, and sends in order. Messages within a process do not pass through it.",
    see: "partition e1 driver; heartbeat e1 --no-wait; messages",
    older: "It came in 1.6, with the Netty RpcEnv.",
  },
};
