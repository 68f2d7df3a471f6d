import builder, { type Builder } from "junit-report-builder";
import { SIGNATURE } from "../io/write-output.ts";
import { printable } from "../support/text.ts";
import { describeFailure } from "./failure.ts";
import { Transcript } from "./stream.ts";
import type { TestedFile } from "./test-runner.ts";

/** A suite for each file, and a case for each of its sections. */
export function junitXml(results: readonly TestedFile[]): string {
  // Its types declare a default export, but it is a CommonJS module whose exports are the builder itself.
  const report = (builder as unknown as Builder).newBuilder().name(`${SIGNATURE} test`);
  for (const { name: file, cases, error, seconds } of results) {
    const suite = report
      .testSuite()
      .name(printable(file))
      .time(Number(seconds.toFixed(3)));
    for (const { name, status } of cases) {
      const testCase = suite.testCase().className(printable(file)).name(printable(name));
      if (status === "skipped") testCase.skipped();
      if (status === "failed" && error)
        testCase
          .failure(printable(error.message), error.code)
          .stacktrace(describeFailure(error, new Transcript()).join("\n"));
    }
  }
  return report.build();
}
