// Creates Pods through a real kube-apiserver, as dry runs, and prints how many it admitted a second.
//
//   k6 run -e SERVER=https://127.0.0.1:6443 -e TOKEN=... -e NAMESPACE=default -e POD=pod.json loadtest/pods.js
//
// SSL_CERT_FILE names the API server's authority. CLIENTS and SECONDS are optional.
import http from "k6/http";
import { Counter } from "k6/metrics";

export const options = {
  vus: Number(__ENV.CLIENTS || 16),
  duration: `${__ENV.SECONDS || 10}s`,
  discardResponseBodies: true,
  summaryTrendStats: ["med", "p(99)"],
  thresholds: { refused: ["count==0"] },
};

const admitted = new Counter("admitted");
const refused = new Counter("refused");
const url = `${__ENV.SERVER}/api/v1/namespaces/${__ENV.NAMESPACE}/pods?dryRun=All`;
const pod = open(__ENV.POD);
const headers = { Authorization: `Bearer ${__ENV.TOKEN}`, "Content-Type": "application/json" };

export default function () {
  const created = http.post(url, pod, { headers }).status === 201;
  admitted.add(created ? 1 : 0);
  refused.add(created ? 0 : 1);
}

export function handleSummary({ metrics }) {
  const summary = {
    pods_per_second: metrics.admitted.values.rate,
    refused: metrics.refused.values.count,
    p50_ms: metrics.http_req_duration.values.med,
    p99_ms: metrics.http_req_duration.values["p(99)"],
  };
  return { stdout: `${JSON.stringify(summary)}\n` };
}
