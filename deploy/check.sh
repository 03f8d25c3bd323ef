#!/usr/bin/env bash
# Checks the deployment files with the real tools, found on PATH. It needs no Docker engine and touches no cluster.
set -euo pipefail

usage='Usage: deploy/check.sh [compose] [alerts] [kubernetes] [keda CRDS] [example CRDS]
With no argument: compose, alerts and kubernetes. CRDS is a file or folder with the CRDs of KEDA, or of the Prometheus Operator.'
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
servers=()

clean_up() {
  # Their data is thrown away, so there is no orderly shutdown to wait for.
  for server in ${servers[@]+"${servers[@]}"}; do
    { kill -KILL "$server" && wait "$server"; } 2>/dev/null || true
  done
  rm -rf "$work"
}
trap clean_up EXIT

fail() {
  echo "$1" >&2
  exit "${2:-1}"
}

need() {
  for tool in "$@"; do
    command -v "$tool" >/dev/null || fail "This check needs $tool on PATH." 2
  done
}

check_compose() {
  local compose=(docker compose)
  if command -v docker-compose >/dev/null; then compose=(docker-compose); fi
  need "${compose[0]}" jq
  # A copy and a bare environment, so that your own settings are neither read nor printed.
  cp "$root/docker-compose.yml" "$work"
  compose=(env -i PATH="$PATH" HOME="$HOME" "${compose[@]}" --file "$work/docker-compose.yml" config)

  sed -E 's/^([A-Z_]+)=$/\1=value-of-\1/' "$root/.env.example" >"$work/.env"
  "${compose[@]}" --format json >"$work/compose.json"
  jq -e '.services.worker | tostring | contains("value-of-NOTIFY_ADMIN_TOKEN") | not' "$work/compose.json" \
    >/dev/null || fail 'Workers are given the admin token.'

  cp "$root/.env.example" "$work/.env"
  if "${compose[@]}" --quiet 2>/dev/null; then fail 'Compose accepts a .env without secrets.'; fi
}

check_alerts() {
  need promtool node
  promtool check config "$root/deploy/prometheus/prometheus.yml"
  promtool test rules "$root/deploy/prometheus/alerts.test.yml"
  # Written as recording rules, the dashboard's queries can be parsed too.
  node -e '
    const rules = require(process.argv[1]).panels.flatMap(({ id, targets }) =>
      targets.map(({ refId, expr }) => ({ record: "panel_" + id + refId, expr: expr.replace(/[$]__rate_interval/g, "5m") })));
    console.log(JSON.stringify({ groups: [{ name: "dashboard", rules }] }));
  ' "$root/deploy/grafana/dashboard.json" >"$work/dashboard.yml"
  promtool check rules "$work/dashboard.yml"
}

kube() {
  kubectl --kubeconfig "$work/kubeconfig" --cache-dir "$work/cache" --server "https://127.0.0.1:$api_port" \
    --certificate-authority "$work/certificates/apiserver.crt" --token "$token" --namespace cronengine-notify "$@"
}

start_api_server() {
  if ((${#servers[@]} > 0)); then return; fi
  need etcd kube-apiserver kubectl openssl jq node
  local ports client_port peer_port
  ports=$(node -e '
    const servers = [0, 1, 2].map(() => net.createServer().listen(0, "127.0.0.1"));
    Promise.all(servers.map((server) => events.once(server, "listening"))).then(() => {
      console.log(servers.map((server) => server.address().port).join(" "));
      servers.forEach((server) => server.close());
    });')
  read -r client_port peer_port api_port <<<"$ports"
  local client="http://127.0.0.1:$client_port" peer="http://127.0.0.1:$peer_port"
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >"$work/tokens.csv"
  openssl genrsa -out "$work/accounts.key" 2048 2>/dev/null
  touch "$work/kubeconfig"

  etcd --data-dir "$work/etcd" --listen-client-urls "$client" --advertise-client-urls "$client" \
    --listen-peer-urls "$peer" --initial-advertise-peer-urls "$peer" --initial-cluster "default=$peer" \
    >"$work/etcd.log" 2>&1 &
  servers+=($!)
  kube-apiserver --etcd-servers "$client" --bind-address 127.0.0.1 --advertise-address 127.0.0.1 \
    --secure-port "$api_port" --cert-dir "$work/certificates" --endpoint-reconciler-type none \
    --service-account-key-file "$work/accounts.key" --service-account-signing-key-file "$work/accounts.key" \
    --service-account-issuer https://localhost --token-auth-file "$work/tokens.csv" \
    --authorization-mode RBAC --service-cluster-ip-range 10.96.0.0/24 >"$work/api-server.log" 2>&1 &
  servers+=($!)

  local deadline=$((SECONDS + 90))
  until kube get --raw /readyz >/dev/null 2>&1; do
    if ((SECONDS > deadline)) || ! kill -0 "${servers[@]}" 2>/dev/null; then
      fail "The API server did not start: $(tail -n 5 "$work/etcd.log" "$work/api-server.log")"
    fi
    sleep 0.5
  done
  kube apply --filename "$root/deploy/kubernetes/base/namespace.yaml"
  # In a cluster, a controller makes this account.
  kube create serviceaccount default

  local answer
  answer=$(kube run unhardened --image unhardened --dry-run=server 2>&1 || true)
  [[ $answer == *'violates PodSecurity "restricted'* ]] ||
    fail "The namespace does not enforce the restricted profile: $answer"
}

dry_run() {
  local apply=(apply --dry-run=server --warnings-as-errors)
  # Pod Security only warns about a Deployment. What it refuses is the Pod made from its template.
  kube apply --dry-run=server --kustomize "$1" --output json |
    jq '.items[] | select(.kind == "Deployment")
        | .spec.template * {apiVersion: "v1", kind: "Pod", metadata: {name: .metadata.name}}' |
    kube "${apply[@]}" --filename -
  kube "${apply[@]}" --kustomize "$1"
}

check_kubernetes() {
  start_api_server
  dry_run "$root/deploy/kubernetes/base"
}

check_overlay() {
  start_api_server
  kube apply --server-side --filename "$2"
  kube wait --for condition=Established --all crd
  dry_run "$root/deploy/kubernetes/$1"
}

if (($# == 0)); then set -- compose alerts kubernetes; fi
parts=()
while (($# > 0)); do
  parts+=("$1")
  case $1 in
    compose | alerts | kubernetes) ;;
    keda | example)
      [[ -e ${2:-} ]] || fail "$usage" 2
      crds[${#parts[@]} - 1]=$2
      shift
      ;;
    *) fail "$usage" 2 ;;
  esac
  shift
done

for index in "${!parts[@]}"; do
  part=${parts[index]}
  if [[ -n ${crds[index]:-} ]]; then check_overlay "$part" "${crds[index]}"; else "check_$part"; fi
  echo "Passed: $part"
done
