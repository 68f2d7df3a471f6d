// The arguments of `import`: where an application comes from.
import { fileError, usageError } from "../../support/errors.ts";
import { CONCEALED } from "../../support/secrets.ts";
import type { Kind } from "./command.ts";

/** Its errors never repeat the value. */
export const header: Kind<readonly [string, string]> = {
  placeholder: '"NAME: VALUE"',
  secret: true,
  parse(text) {
    const [, name, value] = /^([\w!#$%&'*+.^`|~-]+):\s*([\x20-\x7e]*?)\s*$/.exec(text) ?? [];
    if (name === undefined || !value)
      throw usageError('Write a header as "Name: value", in quotes and in plain ASCII.');
    return [name, value];
  },
};

const schemeOf = (source: string): string | undefined => /^([a-z][a-z0-9+.-]+):\//i.exec(source)?.[1]?.toLowerCase();

const isWeb = (scheme: string | undefined): boolean => scheme === "http" || scheme === "https";

/** What Spark's own pages put in a query: which job, stage or executor, and how a table is sorted. */
const PAGE_PARAMETER =
  /^(id|attempt|executorId|taskId|poolname|showIncomplete|status|limit|page|\w+\.(sort|desc|page|pageSize|prevPageSize|eventTimeline\w+))=[\w%+./-]*$/;

/** The prompt's history keeps a query concealed, and such a line must run again. */
const isHarmless = (parameter: string): boolean =>
  parameter === "" || parameter === encodeURI(CONCEALED) || PAGE_PARAMETER.test(parameter);

export function checkSource(source: string): void {
  if (!isWeb(schemeOf(source))) return;
  if (!URL.canParse(source)) throw usageError("That is not a valid address. Write one like http://driver:4040.");
  const { username, password, search, hash } = new URL(source);
  if (username || password || !search.slice(1).split("&").every(isHarmless) || hash.includes("="))
    throw usageError(
      'An address with credentials or a query would be saved. Leave them out, and use --header "Authorization: …".',
    );
}

const COPY_WITH: Readonly<Record<string, string>> = {
  s3: "aws s3 cp --recursive",
  gs: "gcloud storage cp -r",
  abfs: "azcopy copy --recursive",
  wasb: "azcopy copy --recursive",
  hdfs: "hdfs dfs -get",
  dbfs: "databricks fs cp -r",
};

export function refuseRemoteStore(source: string): void {
  const scheme = schemeOf(source);
  if (scheme === undefined || isWeb(scheme)) return;
  const tool = Object.entries(COPY_WITH).find(([prefix]) => scheme.startsWith(prefix))?.[1];
  throw fileError(
    `blockctl cannot read ${scheme}:// paths.`,
    `Download the log first${tool ? `, as with \`${tool}\`,` : ""} and import the copy; or import it from the History Server with --app ID.`,
  );
}
