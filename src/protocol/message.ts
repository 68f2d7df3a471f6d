// The types that tie a message's declaration to its senders and its handler.
import type { BlockId } from "./block-id.ts";
import type { BlockManagerId } from "./block-manager-id.ts";
import type { TaskBinary, TaskOutcome } from "./lineage.ts";
import type { ExecutorDescription } from "./messages/deploy.ts";
import type { BlockOrigin } from "./messages/transfer.ts";
import type { StorageLevel } from "./storage-level.ts";

/** The kinds of field a message can have. */
export interface FieldTypes {
  text: string;
  texts: readonly string[];
  int: number;
  ints: readonly number[];
  bytes: number;
  flag: boolean;
  block: BlockId;
  blocks: readonly BlockId[];
  level: StorageLevel;
  manager: BlockManagerId;
  managers: readonly BlockManagerId[];
  /** The address of a process, where Spark passes a reference to one of its endpoints. */
  address: string;
  origin: BlockOrigin;
  /** These three cannot be written by hand. */
  executors: readonly ExecutorDescription[];
  binary: TaskBinary;
  outcome: TaskOutcome;
}

export type FieldType = keyof FieldTypes;

/** A `?` marks a field that may be null. */
type Fields = Readonly<Record<string, FieldType | `${FieldType}?`>>;

type ValueOf<Type> = Type extends `${infer Base extends FieldType}?`
  ? FieldTypes[Base] | null
  : Type extends FieldType
    ? FieldTypes[Type]
    : never;

/** Describes a reply, and carries its type. */
export interface Answer<T> {
  readonly doc: string;
  readonly type?: T;
}

export interface Message<F extends Fields = Fields, T = unknown> {
  /** Who sends it, in words. */
  readonly from: string;
  readonly doc: string;
  readonly fields: F;
  /** Absent for a one-way message. */
  readonly reply?: Answer<T>;
}

export const answer = <T>(doc: string): Answer<T> => ({ doc });

/** The messages that one kind of endpoint receives. */
export interface Protocol {
  /** The name under which it is registered with its RpcEnv. */
  readonly endpoint: string;
  /** The class that implements it in Spark. */
  readonly component: string;
  /** The kind of process that has it. */
  readonly on: "driver" | "executor" | "shuffle service" | "master" | "worker";
  /** In Spark it is a server of its own, and no RpcEndpoint. */
  readonly outsideRpc?: true;
  readonly messages: Readonly<Record<string, Message>>;
}

export const protocol = <const P extends Protocol>(declaration: P): P => declaration;

export type MessageName<P extends Protocol> = keyof P["messages"] & string;

export type Body<P extends Protocol, Name extends MessageName<P>> = {
  readonly [Field in keyof P["messages"][Name]["fields"]]: ValueOf<P["messages"][Name]["fields"][Field]>;
};

export type Reply<P extends Protocol, Name extends MessageName<P>> = P["messages"][Name] extends {
  reply: Answer<infer T>;
}
  ? T
  : void;

/** The names that can be asked; the rest can only be sent. */
export type RequestName<P extends Protocol> = {
  [Name in MessageName<P>]: P["messages"][Name] extends { reply: object } ? Name : never;
}[MessageName<P>];

/** Spark's RpcEndpointRef. */
export interface EndpointRef<P extends Protocol = Protocol> {
  readonly protocol: P;
  readonly address: string;
  /** For a transfer, the socket to connect to. An executor that has restarted elsewhere under the same id is not there. */
  readonly socket: { readonly host: string; readonly port: number } | undefined;
}

export const refTo = <P extends Protocol>(of: P, address: string, socket?: EndpointRef["socket"]): EndpointRef<P> => ({
  protocol: of,
  address,
  socket,
});

/** An executor id is unique only within its application, so the address of a driver or executor names both. */
export const addressIn = (app: string, node: string): string => `${app}/${node}`;

export const nodeAt = (address: string): string => address.slice(address.lastIndexOf("/") + 1);

export const shuffleServiceAddress = (host: string): string => `shuffle-service@${host}`;
