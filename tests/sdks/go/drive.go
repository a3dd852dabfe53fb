// Upload, tune, wait and predict, through the generated SDK.
// The arguments are the service's URL, a CSV file, the id of a cross-validation and those of other runs.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"

	"drive/foldwise"
)

func must[T any](reply T, _ *http.Response, err error) T {
	check(err)
	return reply
}

func check(err error) {
	var refusal *foldwise.GenericOpenAPIError
	if errors.As(err, &refusal) {
		panic(refusal.Error() + ": " + string(refusal.Body()))
	} else if err != nil {
		panic(err)
	}
}

func number(value float64) *foldwise.Cell {
	return &foldwise.Cell{Float64: &value}
}

func main() {
	ctx, configuration := context.Background(), foldwise.NewConfiguration()
	configuration.Servers = foldwise.ServerConfigurations{{URL: os.Args[1]}}
	client := foldwise.NewAPIClient(configuration)

	file, err := os.Open(os.Args[2])
	check(err)
	dataset := must(client.DatasetsAPI.UploadRawDataset(ctx).Body(file).Missing([]string{"?", "-"}).Execute())

	data := foldwise.NewData()
	data.SetDatasetId(dataset.Id)
	request := foldwise.NewTuningRequest(
		*data,
		"size",
		foldwise.TreeSpecAsModelSpec(foldwise.NewTreeSpec("tree")),
		map[string]foldwise.Parameter{"max_depth": foldwise.IntParameterAsParameter(foldwise.NewIntParameter("int", 1, 3))},
		foldwise.GridSearchAsSearch(foldwise.NewGridSearch("grid")),
		"accuracy",
	)
	request.SetSeed(1<<53 + 1)
	run := must(client.RunsAPI.CreateTuning(ctx).TuningRequest(*request).Execute())
	for run.FinishedAt.Get() == nil {
		run = must(client.RunsAPI.GetRun(ctx, run.Id).Prefer("wait=30").Execute()).TuningRun
	}
	result := run.GetResult()

	// A nil cell is a missing one.
	columns := map[string][]*foldwise.Cell{"x": {number(5), number(105), number(205)}, "note": {nil, nil, nil}}
	rows := foldwise.NewPredictionRequest(foldwise.Data{Columns: columns})
	predictions := must(client.ModelsAPI.Predict(ctx, result.ModelId).PredictionRequest(*rows).Execute())

	var refusal *foldwise.GenericOpenAPIError
	_, _, err = client.RunsAPI.GetRun(ctx, "run_none").Execute()
	errors.As(err, &refusal)

	validation := os.Args[3]
	reports := map[string]string{}
	for _, format := range []string{"html", "markdown", "text"} {
		reports[format] = must(client.ReportsAPI.GetRunReport(ctx, validation).Format(format).Execute())
	}
	aim := foldwise.NewSampleSizeRequest(validation, "accuracy")
	aim.SetHalfWidth(0.01)
	runs := []*foldwise.Run{}
	for _, id := range os.Args[3:] {
		runs = append(runs, must(client.RunsAPI.GetRun(ctx, id).Execute()))
	}

	check(json.NewEncoder(os.Stdout).Encode(map[string]any{
		"missing":     dataset.GetReadAs().Missing,
		"best":        result.Best.Params,
		"labels":      predictions.Labels,
		"refusal":     refusal.Model().(foldwise.ProblemDetails).Code,
		"seed":        run.Request.Seed,
		"reports":     reports,
		"sample_size": must(client.RunsAPI.EstimateSampleSize(ctx).SampleSizeRequest(*aim).Execute()),
		"runs":        runs,
	}))
}
