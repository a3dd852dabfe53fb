import foldwise.ApiClient;
import foldwise.ApiException;
import foldwise.api.*;
import foldwise.model.*;
import java.io.File;
import java.util.*;

/**
 * Upload, tune, wait and predict, through the generated SDK.
 * The arguments are the service's URL, a CSV file, the id of a cross-validation and those of other runs.
 */
public class Drive {
  public static void main(String[] arguments) throws Exception {
    var client = new ApiClient().setBasePath(arguments[0]);
    var json = client.getObjectMapper();
    var runs = new RunsApi(client);
    var outcome = new HashMap<String, Object>();

    var dataset = new DatasetsApi(client).uploadRawDataset(
        new File(arguments[1]), null, null, null, null, null, null, null, null, List.of("?", "-"),
        null, null, null, null, null, null, null, null);
    outcome.put("missing", dataset.getReadAs().getMissing());

    var request = new TuningRequest()
        .data(new Data().datasetId(dataset.getId()))
        .target("size")
        .model(new TreeSpec())
        .putSpaceItem("max_depth", new IntParameter().low(1L).high(3L))
        .search(new GridSearch())
        .metric("accuracy")
        .seed((1L << 53) + 1);
    var run = runs.createTuning(request, null, null);
    while (run.getFinishedAt() == null) {
      run = (TuningRun) runs.getRun(run.getId(), "wait=30");
    }
    outcome.put("best", run.getResult().getBest().getParams());
    outcome.put("seed", run.getRequest().getSeed());

    var rows = new PredictionRequest().data(new Data().putColumnsItem("x", List.of(5, 105, 205)));
    outcome.put("labels", new ModelsApi(client).predict(run.getResult().getModelId(), rows).getLabels());

    try {
      runs.getRun("run_none", null);
    } catch (ApiException refusal) {
      outcome.put("refusal", json.readValue(refusal.getResponseBody(), ProblemDetails.class).getCode());
    }

    var validation = arguments[2];
    var reports = new HashMap<String, String>();
    for (var format : List.of("html", "markdown", "text")) {
      reports.put(format, new ReportsApi(client).getRunReport(validation, format));
    }
    outcome.put("reports", reports);
    var aim = new SampleSizeRequest().runId(validation).metric("accuracy").halfWidth(0.01);
    outcome.put("sample_size", runs.estimateSampleSize(aim));
    var found = new ArrayList<Run>();
    for (var id : Arrays.copyOfRange(arguments, 2, arguments.length)) {
      found.add(runs.getRun(id, null));
    }
    outcome.put("runs", found.toArray(Run[]::new));
    json.writeValue(System.out, outcome);
  }
}
