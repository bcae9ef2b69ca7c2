import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.util.Map;
import org.apache.solr.client.solrj.embedded.EmbeddedSolrServer;
import org.apache.solr.common.SolrInputDocument;
import org.apache.solr.common.params.ModifiableSolrParams;
import org.apache.solr.common.util.Utils;

/** Runs Solr in the home directory of the first argument, and indexes the JSON list in the second. */
public class Solr {
  /** Reads one JSON object of search parameters per line, and prints the ids and scores found. */
  public static void main(String[] arguments) throws Exception {
    try (var server = new EmbeddedSolrServer(Path.of(arguments[0]), "shop")) {
      for (Object text : (Iterable<?>) Utils.fromJSONString(arguments[1])) {
        server.add(new SolrInputDocument("id", (String) text, "text", (String) text));
      }
      server.commit();
      var input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
      for (String line; (line = input.readLine()) != null; ) {
        var parameters = new ModifiableSolrParams().set("df", "text").set("fl", "id,score");
        ((Map<?, ?>) Utils.fromJSONString(line))
            .forEach((name, value) -> parameters.set((String) name, (String) value));
        Object result;
        try {
          result = server.query(parameters.set("rows", 100)).getResults().stream()
              .map(document -> Map.of("id", document.get("id"), "score", document.get("score")))
              .toList();
        } catch (Exception error) {
          result = error.toString();
        }
        System.out.println("RESULT " + Utils.toJSONString(result, -1));
      }
    }
  }
}
