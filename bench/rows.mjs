// Prints figures as the rows of docs/performance.md.

const time = (ms) => (ms < 1000 ? `${ms.toFixed(0)} ms` : `${(ms / 1000).toFixed(2)} s`);

export const row = (work, figure) => console.log(`| ${work} | ${figure} |`);

export const took = (work, ms) => row(work, time(ms));

export const faster = (work, [ours, theirs]) =>
  row(work, `${(theirs / ours).toFixed(1)}x as fast (${time(ours)} against ${time(theirs)})`);

export const longer = (work, [ours, base]) =>
  row(work, `${(ours / base).toFixed(1)}x the time (${time(ours)} against ${time(base)})`);

export const peak = (work, mib) => row(`${work}: peak memory`, `${mib.toFixed(0)} MiB`);
