/** Throws unless there is memory to go on with, once `bytes` more are taken. */
export type CheckRoom = (bytes?: number) => void;

/** A check takes about as long as a pass does over one step. */
const STEPS_PER_CHECK = 64;

/** For a pass to call at each step. */
export function atIntervals(checkRoom: CheckRoom): () => void {
  let steps = 0;
  return () => {
    if (++steps % STEPS_PER_CHECK === 0) checkRoom();
  };
}
