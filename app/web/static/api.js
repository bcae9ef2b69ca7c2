// The HTTP client of the panels. A result stays cached only while a rendered panel uses it.

const POLL_INTERVAL_MS = 2000;
const HEALTH_TIMEOUT_MS = 4000;
const IDLE_TO_BUSY_RATIO = 20; // limits the database time that polling takes from the scoring workers
const MAX_IDLE_MS = 8000;
const LATENCY_SAMPLE_COUNT = 5;
export const SERVER_UNREACHABLE_MESSAGE = "Cannot reach lm4kg's server. Start it again with `lm4kg serve`.";
const HEALTH_TIMEOUT_MESSAGE = "Neo4j is not answering. If it is paused, resume it; if it is stuck, restart it.";

export const cacheEvents = new EventTarget();
const dispatchChange = () => cacheEvents.dispatchEvent(new Event("change"));

let cachedQueries = new Map();
let activeQueries = new Map();
let outageMessage = "";

/** Returns the cause and remedy of the current outage, or an empty string. */
export const getOutageMessage = () => outageMessage;

export function buildApiUrl(route, parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values].flat().filter(Boolean).map((value) => [name, value]));
  return `${route}?${new URLSearchParams(pairs)}`;
}

/** Fetches `url`, and returns `{data, remark}` on success or `{error, status}` on failure. */
export async function fetchJson(url, signal) {
  try {
    const response = await fetch(url, { signal, cache: "no-store" });
    const body = await response.json().catch(() => null);
    const remark = decodeURIComponent(response.headers.get("Lm4kg-Remark") ?? "");
    if (response.ok && body !== null) return { data: body, remark };
    const validationError = body?.detail?.[0];
    const error = body?.error?.details ?? (validationError?.loc && `${validationError.loc.at(-1)}: ${validationError.msg}`);
    return { error: error || `The server failed (${response.status}); see its log.`, status: response.status };
  } catch {
    return { error: SERVER_UNREACHABLE_MESSAGE, status: 503 };
  }
}

/**
 * Returns the cached result of `route` with `parameters`, which is `{}` until the first response.
 * A `live` query is polled, so that its result follows scoring and corrections.
 */
export function useQuery(route, parameters = {}, { live = false } = {}) {
  const url = buildApiUrl(route, parameters);
  const query = activeQueries.get(url) ?? cachedQueries.get(url) ?? createQuery(route, parameters, live);
  activeQueries.set(url, query);
  if (query.dueTime === 0) refreshQuery(query);
  return query.result;
}

/** Creates a query. One that only extends a cached list shows that list meanwhile, so the page does not scroll. */
function createQuery(route, parameters, live) {
  const listUrl = buildApiUrl(route, { ...parameters, limit: null });
  const result = [...cachedQueries.values()].find((query) => query.listUrl === listUrl)?.result ?? {};
  const latencies = Array(LATENCY_SAMPLE_COUNT).fill(0);
  return { url: buildApiUrl(route, parameters), listUrl, live, result, dueTime: 0, latencies };
}

/** Makes the next render repeat every query. Only the live ones keep their results meanwhile. */
export function invalidateQueries() {
  for (const query of cachedQueries.values()) {
    if (query.dueTime === Infinity && !("data" in query.result || "error" in query.result)) continue; // still loading
    query.controller.abort();
    Object.assign(query, { dueTime: 0, result: query.live ? query.result : {} });
  }
}

/** Calls `render`, then aborts and evicts the queries that it did not use. */
export function trackQueries(render) {
  activeQueries = new Map();
  render();
  for (const [url, query] of cachedQueries) if (!activeQueries.has(url)) query.controller.abort();
  cachedQueries = activeQueries;
}

async function refreshQuery(query) {
  const startTime = performance.now();
  const controller = new AbortController();
  Object.assign(query, { dueTime: Infinity, controller });
  const result = await fetchJson(query.url, controller.signal);
  if (controller.signal.aborted) return;
  if (result.status === 503) await checkHealth();
  const now = performance.now();
  // An outage is reported once, above the panels, which keep their stale data until it ends.
  if (result.status === 503 && outageMessage) {
    query.dueTime = now;
    return;
  }
  // Use the lowest recent latency: the first responses of a cold server are slow, and so are those during a load.
  query.latencies = [...query.latencies.slice(1), now - startTime];
  if (query.live) query.dueTime = now + Math.min(IDLE_TO_BUSY_RATIO * Math.min(...query.latencies), MAX_IDLE_MS);
  if (JSON.stringify(result) !== JSON.stringify(query.result)) {
    query.result = result;
    dispatchChange();
  }
}

let pendingHealthCheck = null;

function setOutageMessage(message) {
  if (message === outageMessage) return;
  outageMessage = message;
  dispatchChange();
}

/** Runs one health check at a time. It stays pending while Neo4j is paused, so recovery is seen at once. */
function checkHealth() {
  pendingHealthCheck ??= (async () => {
    const timer = setTimeout(setOutageMessage, HEALTH_TIMEOUT_MS, HEALTH_TIMEOUT_MESSAGE);
    const { error = "" } = await fetchJson("health");
    clearTimeout(timer);
    pendingHealthCheck = null;
    setOutageMessage(error);
  })();
  return pendingHealthCheck;
}

export async function pollQueries() {
  if (!document.hidden) {
    await checkHealth();
    const dueQueries = [...cachedQueries.values()].filter((query) => query.dueTime <= performance.now());
    if (!outageMessage) dueQueries.forEach(refreshQuery);
  }
  setTimeout(pollQueries, POLL_INTERVAL_MS);
}
