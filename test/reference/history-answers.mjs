// What is asked of the History Server and of `serve`, and how their answers are compared.

const ASKED = [
  ["jobs", "jobs?status=failed", "jobs/0", "jobs/9999", "stages", "stages?details=true", "stages?status=skipped"],
  ["stages/0", "stages/0/0", "stages/0/7", "stages/9999", "stages/1/0/taskList?offset=1&length=3"],
  ["stages/1/0/taskList?status=success", "stages?details=true&taskStatus=failed", "executors", "allexecutors"],
  ["storage/rdd", "storage/rdd/1", "storage/rdd/9999", "environment", "allmiscellaneousprocess", "nothing"],
].flat();

/** By path under the application's address, each answer's status and its JSON or text. */
export async function answersOf(url, id, shownAs = id) {
  const answers = {};
  for (const path of ["", ...ASKED]) {
    const response = await fetch(`${url}/api/v1/applications/${id}${path && "/"}${path}`);
    const text = (await response.text()).replaceAll(id, shownAs);
    answers[path] = { status: response.status, body: response.ok ? JSON.parse(text) : text };
  }
  return answers;
}

/** These come from a hash table in Spark. */
const UNORDERED = new Set(["dataDistribution"]);

/** The History Server takes these from its own clock, or from the file's. */
const BY_THE_CLOCK = ["lastUpdated", "lastUpdatedEpoch"];

/** The log of a script ends where the script does, but the cluster that is served goes on. */
const OF_THE_END = ["endTime", "endTimeEpoch", "completed"];

function normal(value, key, isRunning) {
  if (Array.isArray(value)) {
    const items = value.map((item) => normal(item, key, isRunning));
    return UNORDERED.has(key) ? items.sort((a, b) => a.address.localeCompare(b.address)) : items;
  }
  if (value === null || typeof value !== "object") return value;
  const left = [
    ...(key === "attempts" ? [...BY_THE_CLOCK, ...OF_THE_END] : []),
    ...(isRunning && (key === "attempts" || value.status === "RUNNING") ? ["duration"] : []),
    ...(isRunning && value.id === "driver" ? ["totalDuration"] : []),
  ];
  const kept = Object.entries(value).filter(([field]) => !left.includes(field));
  return Object.fromEntries(kept.map(([field, each]) => [field, normal(each, field, isRunning)]));
}

function* unequal(spark, ours, path) {
  if (spark !== null && ours !== null && typeof spark === "object" && typeof ours === "object") {
    for (const key of new Set([...Object.keys(spark), ...Object.keys(ours)]))
      yield* unequal(spark[key], ours[key], `${path} > ${key}`);
  } else if (spark !== ours) yield `${path}: Spark ${JSON.stringify(spark)}, blockctl ${JSON.stringify(ours)}`;
}

/** Every field that differs, is missing or is extra. */
export function differences(spark, ours, id) {
  const isRunning = !spark[""].body.attempts[0].completed;
  return [...unequal(normal(spark, "", isRunning), normal(ours, "", isRunning), id)];
}
