// Finds Spark's API from an address, and the application and attempt that are meant.
import type { ImportCaveat } from "../../cluster/provenance.ts";
import { BlockctlError } from "../../support/errors.ts";
import { didYouMean, some } from "../../support/text.ts";
import { type Json, label, name, object, objects } from "../fields.ts";
import { type Place, placesOf } from "./address.ts";
import { type Access, orNotFound, SparkApi, WrongAnswer } from "./client.ts";

export interface Listed {
  readonly id: string;
  readonly name: string;
  /** Under applications/. A YARN application's has its attempt too. */
  readonly path: string;
  readonly attempt: Json;
  readonly caveats: readonly ImportCaveat[];
}

/** If Spark answers under no reading of the address, the error is that of the likeliest. */
export async function locate(
  address: string,
  app: string | undefined,
  access: Access,
): Promise<{ api: SparkApi; listed: Listed }> {
  let failure: WrongAnswer | undefined;
  for (const place of placesOf(address)) {
    const api = new SparkApi(place.root, access);
    const wanted = app === undefined || app === place.app ? place : { app, attempt: undefined };
    try {
      return { api, listed: chooseAttempt(await findApplication(api, wanted.app), wanted.attempt) };
    } catch (error) {
      if (!(error instanceof WrongAnswer)) throw error;
      failure ??= error;
    }
  }
  throw failure;
}

async function findApplication(api: SparkApi, wanted: Place["app"]): Promise<Json> {
  const one =
    wanted === undefined ? undefined : await api.json(`applications/${encodeURIComponent(wanted)}`).catch(orNotFound);
  const apps =
    one === undefined ? objects(await api.json("applications"), "applications") : [object(one, "application")];
  const ids = apps.map((app) => name(app.id, "id"));
  const app = wanted === undefined ? (apps.length === 1 ? apps[0] : undefined) : apps[ids.indexOf(wanted)];
  if (app !== undefined) return app;
  const problem =
    wanted === undefined
      ? `The server has ${apps.length} applications; choose one with --app ID.`
      : `The server has no application ${wanted}.${didYouMean(wanted, ids)}`;
  throw new BlockctlError(wanted === undefined && apps.length > 0 ? "usage" : "not-found", problem, {
    details: ids.length > 0 ? [`It lists ${some(ids)}.`] : [],
  });
}

/** Spark lists the latest attempt first. Like its own pages, this ignores the number when attempts have none. */
function chooseAttempt(app: Json, wanted: Place["attempt"]): Listed {
  const id = name(app.id, "id");
  const attempts = objects(app.attempts, "attempts");
  const ids = attempts.flatMap(({ attemptId }) => (typeof attemptId === "string" ? label(attemptId) : []));
  const isChosen = wanted !== undefined && ids.length > 0;
  const attempt = isChosen ? attempts.find(({ attemptId }) => attemptId === wanted) : (attempts[0] ?? {});
  if (attempt === undefined)
    throw new BlockctlError("not-found", `${id} has no attempt ${wanted}.`, { details: [`It has ${some(ids)}.`] });
  const path = [app.id, attempt.attemptId]
    .flatMap((part) => (typeof part === "string" ? encodeURIComponent(part) : []))
    .join("/");
  const caveats: ImportCaveat[] =
    !isChosen && attempts.length > 1 ? [{ kind: "attempts", count: attempts.length }] : [];
  return { id, name: label(app.name), path: `applications/${path}`, attempt, caveats };
}
