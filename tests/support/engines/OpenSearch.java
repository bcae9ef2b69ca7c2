import java.util.List;
import java.util.Map;
import org.opensearch.Version;
import org.opensearch.common.settings.Settings;
import org.opensearch.http.HttpServerTransport;
import org.opensearch.node.InternalSettingsPreparer;
import org.opensearch.node.Node;
import org.opensearch.plugins.PluginInfo;

/** Runs one OpenSearch node on the loopback interface, prints its port, and stops at end of input. */
public class OpenSearch extends Node {
  OpenSearch(Settings settings) {
    super(
        InternalSettingsPreparer.prepareEnvironment(settings, Map.of(), null, () -> "shop"),
        List.of(
            describePlugin("org.opensearch.analysis.common.CommonAnalysisModulePlugin"),
            describePlugin("org.opensearch.transport.Netty4ModulePlugin")),
        true);
  }

  static PluginInfo describePlugin(String name) {
    return new PluginInfo(name, "", "1", Version.CURRENT, "21", name, null, List.of(), false);
  }

  public static void main(String[] arguments) throws Exception {
    var settings = Settings.builder()
        .put("path.home", arguments[0])
        .put("network.host", "127.0.0.1")
        .put("http.port", 0)
        .put("transport.port", 0)
        .put("discovery.type", "single-node")
        .put("cluster.routing.allocation.disk.threshold_enabled", false)
        .build();
    var transport = new OpenSearch(settings).start().injector().getInstance(HttpServerTransport.class);
    System.out.println("RESULT " + transport.boundAddress().publishAddress().getPort());
    System.in.read();
    Runtime.getRuntime().halt(0);
  }
}
