// People paste the page that they are looking at, and a proxy puts a prefix of its own before Spark's paths.

/** Where Spark's pages start, and which application an address names. */
export interface Place {
  readonly root: URL;
  readonly app: string | undefined;
  readonly attempt: string | undefined;
}

const APP = String.raw`(?<app>[\w.-]+)(?:/(?<attempt>\d+))?`;
const TAB = "jobs|stages|storage|environment|executors|logs|SQL|streaming|StreamingQuery|sqlserver|connect";
const PAGE = "job|stage|pool|taskThreadDump|rdd|threadDump|heapHistogram|execution|batch|statistics|session";

/** The likeliest first. The last takes the whole path for a prefix. */
const FORMS = [
  `/api/v1(?:/applications/${APP})?(?:/.*)?`,
  `/history/${APP}(?:/.*)?`,
  `/(?:${TAB})(?:/(?:${PAGE}))?(?:/json)?`,
  "/history",
  "",
].map((form) => new RegExp(`^(?<prefix>.*)${form}$`));

/** Each way to read an address. There are several when a prefix could be one of Spark's own paths. */
export function placesOf(address: string): Place[] {
  const { origin, pathname } = new URL(address);
  const path = pathname.replace(/\/+/g, "/").replace(/\/$/, "");
  return FORMS.flatMap((form) => {
    const found = form.exec(path)?.groups;
    return found ? [{ root: new URL(`${origin}${found.prefix}/`), app: found.app, attempt: found.attempt }] : [];
  });
}
