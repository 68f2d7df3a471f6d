/** Hears how far some slow input has come. */
export interface Progress {
  update(done: number, total: number): void;
}
