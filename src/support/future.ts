/** A failure inside the emulated cluster. Any other exception in a procedure is a bug, and is not caught. */
export class RpcFailure {
  constructor(
    /** `unreachable` is Spark's IOException: the peer is gone. The last two are exceptions from the peer's handler. */
    readonly kind: "timeout" | "unreachable" | "refused" | "decommissioning",
    readonly message: string,
  ) {}
}

/** Code that waits: `yield* future` suspends it, and other events run until the future has its value. */
export type Procedure<T> = Generator<Future<unknown>, T, unknown>;

export const isProcedure = (value: unknown): value is Procedure<unknown> =>
  typeof (value as Procedure<unknown> | undefined)?.throw === "function";

export interface Waiter {
  wake(): void;
}

const both = (...waiters: Waiter[]): Waiter => ({ wake: () => waiters.forEach((each) => each.wake()) });

/** Unlike a promise it calls back synchronously, so the network's queue alone decides the order of events. */
export class Future<T> {
  done = false;
  value: T = undefined as T;
  failure: RpcFailure | undefined = undefined;
  private waiter: Waiter | undefined = undefined;

  constructor(private readonly label = "a result") {}

  /** What a procedure that is suspended on this future waits for, in words. */
  get awaited(): string {
    return this.label;
  }

  resolve(value: T): void {
    if (this.done) return;
    this.done = true;
    this.value = value;
    this.waiter?.wake();
  }

  fail(failure: RpcFailure): void {
    if (this.done) return;
    this.done = true;
    this.failure = failure;
    this.waiter?.wake();
  }

  whenDone(waiter: Waiter): void {
    if (this.done) waiter.wake();
    else this.waiter = this.waiter ? both(this.waiter, waiter) : waiter;
  }

  /** If `convert` gives a future, the result waits for that too. */
  map<U>(convert: (value: T) => U | Future<U>): Future<U> {
    const mapped = new Mapped(this, convert);
    this.whenDone(mapped);
    return mapped;
  }

  // A future is its own iterator, which gives `yield*` a typed result without a generator for each wait.
  [Symbol.iterator](): Iterator<Future<unknown>, T, unknown> {
    return this;
  }

  next(): IteratorResult<Future<unknown>, T> {
    if (this.failure) throw this.failure;
    return this.done ? { done: true, value: this.value } : { done: false, value: this };
  }
}

class Mapped<From, T> extends Future<T> implements Waiter {
  constructor(
    private source: Future<unknown>,
    private convert: ((value: From) => T | Future<T>) | undefined,
  ) {
    super();
  }

  wake(): void {
    const { source, convert } = this;
    if (source.failure) return this.fail(source.failure);
    const result = convert ? convert(source.value as From) : (source.value as T);
    if (!(result instanceof Future)) return this.resolve(result);
    this.source = result;
    this.convert = undefined;
    result.whenDone(this);
  }

  override get awaited(): string {
    return this.source.awaited;
  }
}

/** Waits for all of them, and fails with the first that fails. */
export function* all<T>(futures: readonly Future<T>[]): Procedure<T[]> {
  const values: T[] = [];
  for (const future of futures) values.push(yield* future);
  return values;
}

/** Waits, and returns a failure instead of throwing it. */
export function* attempt<T>(work: Future<T> | Procedure<T>): Procedure<T | RpcFailure> {
  try {
    return yield* work;
  } catch (error) {
    if (error instanceof RpcFailure) return error;
    throw error;
  }
}
