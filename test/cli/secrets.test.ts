import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { withoutCredentials } from "../../src/support/secrets.ts";
import { lines, ROOT, workspace } from "../support/cli.ts";
import { edited, partsOf } from "../support/state-files.ts";
import { repl } from "../support/terminal.ts";

const SECRET = "hunter2";
const KEY = "spark.hadoop.fs.s3a.secret.key";
const FALLBACK = "spark.storage.decommission.fallbackStorage.path";
const SETS = [`set ${KEY} ${SECRET}`, `set ${FALLBACK} s3a://id:${SECRET}@bucket/dir?token=${SECRET}`];
const SUBMISSIONS = [
  `set ${FALLBACK} 's3a://id:${SECRET} ${SECRET}@b/p/'`,
  `set spark.executor.extraJavaOptions -Dpassword=${SECRET}`,
  `submit-app a --master yarn --conf ${KEY}=${SECRET} --conf '${FALLBACK}=s3a://id:${SECRET} ${SECRET}@b/p/'`,
  `TOKEN='${SECRET} ${SECRET}' ./bin/spark-submit --conf="${KEY}=a ${SECRET}" -c ${KEY}=a#${SECRET} a.jar --password ${SECRET}`,
  `spark-submit --master k8s://https://id:${SECRET}@api --jars 'https://id:${SECRET} x@b/a.jar' --driver-java-options -Dp=${SECRET} a.jar`,
  "spark-submit --properties-file a.conf a.jar",
];

/** Every file of a workspace and its home, with saved states inflated. */
function everythingWritten(space) {
  const files = readdirSync(space.path(".."), { recursive: true, withFileTypes: true }).filter((it) => it.isFile());
  const contents = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name)));
  return contents.map((bytes) => (String(bytes).startsWith("blockctl state") ? partsOf(bytes).texts : bytes)).join();
}

const printed = ({ out, err }) => out + err;

test.each([`${KEY}=${SECRET} --at job:0 kill-executor e1`, `${FALLBACK}=s3a://id:${SECRET}@bucket/`])(
  "a script does not echo the secret of replay --conf %s",
  (rest) => {
    const space = workspace({ "a.blk": lines(`replay --conf ${rest}`) });
    const seen = printed(space.run("run a.blk"));
    expect(seen).toContain("replay --conf");
    expect(seen).not.toContain(SECRET);
  },
);

describe.each(SETS)("`%s`", (set) => {
  test.each(["%", "% --no-wait", "% --json", "! %", "what-if %", "blockctl %"])("leaves no secret as `%s`", (form) => {
    const space = workspace();
    space.ok("register-executor e1");
    let seen = printed(space.run(form.replace("%", set))) + everythingWritten(space);
    for (const line of ["expect absent == 1", "export", "settings", "undo"]) seen += printed(space.run(line));
    expect(seen).not.toContain(SECRET);
  });

  test("leaves none in a script's echo, export, transcript, JUnit report or exploration", () => {
    const race = readFileSync(join(ROOT, "examples", "removed-executor-returns.blk"), "utf8");
    const scripts = workspace({
      "good.blk": lines(
        "register-executor e1",
        set,
        "settings",
        `what-if ${set}`,
        "expect lostBlocks == null",
        "export",
      ),
      "kept.blk": lines("register-executor e1", set, "expect warning != x", "export"),
      "wrong.blk": lines(`! ${set}`),
      "race.txt": lines(set, "set blockctl.sparkVersion 3.1", race),
    });
    const space = workspace();
    const seen = [
      ...["good", "kept", "wrong"].map((name) => ["run", scripts.path(`${name}.blk`), "--state", name]),
      ["test", scripts.dir, "--update", "--junit", "junit.xml"],
      ["explore", scripts.path("race.txt"), "--out", "found.blk"],
    ].map((words) => printed(space.run(words)));
    expect(space.read("found.blk")).toContain(set.split(" ")[1]);
    expect(seen.join() + scripts.read("good.out") + everythingWritten(space)).not.toContain(SECRET);
    expect(space.run("run found.blk").code).toBe(1);
  });

  test("leaves none in the prompt's history", async () => {
    const space = workspace();
    const screen = await repl(space);
    for (const line of [`! ${set}`, `what-if ${set}`, set.replace("set", "sett"), "blocks"]) await screen.enter(line);
    expect(everythingWritten(space)).toContain("blocks\n");
    expect(everythingWritten(space)).not.toContain(SECRET);
  });
});

test.each(SUBMISSIONS)("`%s` leaves no secret", (line) => {
  const scripts = workspace({ "a.blk": lines(line, "settings", "export"), "a.conf": `${KEY} ${SECRET}` });
  const space = workspace();
  const seen = space.ok(["run", scripts.path("a.blk"), "--state", "kept"]) + space.ok("export --state kept");
  expect(seen + everythingWritten(space)).not.toContain(SECRET);
});

test("the prompt's history has no secret of a submission, a variable or a key that is not Spark's", async () => {
  const space = workspace();
  const screen = await repl(space);
  const strays = [`set AWS_SECRET_ACCESS_KEY ${SECRET}`, `set TOKEN ${SECRET}.x`, `AWS_SECRET_ACCESS_KEY=${SECRET}`];
  for (const line of [...SUBMISSIONS, ...strays, "blocks"]) await screen.enter(line);
  expect(everythingWritten(space)).toContain("blocks\n");
  expect(everythingWritten(space)).not.toContain(SECRET);
});

test.each([
  `set AWS_SECRET_ACCESS_KEY ${SECRET}`,
  `set AWS_SECRET_ACCESS_KEY:${SECRET}`,
  `set ${FALLBACK} s3a://id:${SECRET} ${SECRET}@b/p/`,
  `AWS_SECRET_ACCESS_KEY=${SECRET}`,
  `spark-submit --conf ${KEY} ${SECRET} a.jar`,
  `spark-submit --conf "${KEY}=a ${SECRET} a.jar`,
  `spark-submit --password ${SECRET} a.jar`,
  `spark-sumbit --conf ${KEY}=${SECRET} a.jar`,
  `--conf ${KEY}=${SECRET}`,
  `set ${KEY}=${SECRET}`,
  `set ${KEY} "${SECRET}`,
  `set "${KEY}" a ${SECRET}`,
  `set ${KEY} --${SECRET}`,
  `set fs.s3a.secret.key ${SECRET}`,
  `sett ${KEY} ${SECRET}`,
  `!set ${KEY} ${SECRET} --bogus`,
])("the error for `%s` does not quote the value", (line) => {
  const { code, out, err } = workspace({ "a.blk": line }).run("run a.blk --json");
  expect(code).toBe(2);
  expect(out + err).not.toContain(SECRET);
});

test.each(["what-if register-executor e1 --host spark.example.com --memory 8m", "source spark.blk --limit 5"])(
  "`%s` only looks like a setting, and is echoed whole",
  (line) => expect(workspace({ "a.blk": line, "spark.blk": "" }).ok("run a.blk")).toContain(line),
);

test("the secrets in a file of format 2 are not shown, and are gone once it is saved", () => {
  const file = edited(readFileSync(join(ROOT, "test", "states", "format-2.state")), ({ index, texts }) => {
    const path = SETS[1].split(" ")[2];
    texts[index.steps[1].script] += `\n${SETS[0]}\nexpect warning != x\nset ${FALLBACK} '${path}'`;
    for (const { after } of index.steps) {
      const core = JSON.parse(texts[after.core]);
      core.shared.settings.keys.push(FALLBACK);
      core.shared.settings.values.push(path);
      texts[after.core] = JSON.stringify(core);
    }
  });
  const space = workspace({ ".blockctl/state": file });
  expect(space.ok("settings")).toContain("s3a://…@bucket/dir?…");
  space.ok("export a.blk");
  space.ok("run a.blk");
  space.ok("advance 1s");
  expect(everythingWritten(space)).not.toContain(SECRET);
});

test.each([
  ["s3a://bucket/dir", "s3a://bucket/dir"],
  ["read s3a://id:a/b@c@bucket/dir twice", "read s3a://…@bucket/dir twice"],
  ["'https://host/log?sig=a'", "'https://host/log?…'"],
  ["https://host/log?user=a@b", "https://…"],
  ["https://id:a?b@host", "https://…"],
])("%s is kept as %s", (text, kept) => {
  expect(withoutCredentials(text)).toBe(kept);
  expect(withoutCredentials(kept)).toBe(kept);
});
