// Upload, tune, wait and predict, through the generated types.
import createClient from "openapi-fetch";
import type { paths } from "./foldwise.js";

function must<T>({ data, error }: { data?: T; error?: { detail: string } }): T {
  if (data === undefined) throw new Error(error?.detail);
  return data;
}

export async function drive(baseUrl: string, csv: string, validation: string) {
  const client = createClient<paths>({ baseUrl });

  const dataset = must(
    await client.POST("/v1/datasets/raw", {
      params: { query: { missing: ["?", "-"] } },
      headers: { "Content-Type": "application/octet-stream" },
      body: csv,
      bodySerializer: (body) => body,
    }),
  );

  let run = must(
    await client.POST("/v1/tunings", {
      body: {
        data: { dataset_id: dataset.id },
        target: "size",
        model: { kind: "tree" },
        space: { max_depth: { kind: "int", low: 1, high: 3 } },
        search: { kind: "grid" },
        metric: "accuracy",
      },
    }),
  );
  while (run.finished_at === null) {
    run = must(await client.GET("/v1/tunings/{id}", { params: { path: { id: run.id }, header: { Prefer: "wait=30" } } }));
  }
  if (run.result === null) throw new Error(run.error?.detail);

  const predictions = must(
    await client.POST("/v1/models/{id}/predictions", {
      params: { path: { id: run.result.model_id } },
      body: { data: { columns: { x: [5, 105, 205] } } },
    }),
  );

  const { error } = await client.GET("/v1/runs/{id}", { params: { path: { id: "run_none" } } });

  const reports: Record<string, string> = {};
  for (const format of ["html", "markdown", "text"] as const) {
    const params = { path: { id: validation }, query: { format } };
    reports[format] = must(await client.GET("/v1/runs/{id}/report", { params, parseAs: "text" }));
  }
  const aim = { run_id: validation, metric: "accuracy", half_width: 0.01 };
  return {
    missing: dataset.read_as.missing,
    best: run.result.best.params,
    labels: predictions.labels,
    refusal: error?.code,
    reports,
    sample_size: must(await client.POST("/v1/sample-sizes", { body: aim })),
  };
}

type Fit = paths["/v1/fits"]["post"]["requestBody"]["content"]["application/json"];
// @ts-expect-error The types are not `any`: a linear model has no depth.
export const wrong: Fit["model"] = { kind: "linear", max_depth: 3 };
