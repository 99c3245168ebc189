#!/usr/bin/env bash
# Uploads $RESULTS and appends the answer to the job summary. It needs only find, tar and curl 7.71.
set -euo pipefail

fail() {
  echo "lastgood: $1" >&2
  exit 1
}

encoded() {
  printf '%s' "$1" | od -An -v -tx1 | tr -d '\n' | tr -s ' ' '%'
}

[ -n "$LASTGOOD_TOKEN" ] || fail "The token is empty. Check the secret's name; a fork's pull request gets no secrets."
[ -e "$RESULTS" ] || fail "There is no $RESULTS. Set path to the folder that the tests write to."

query="source_url=$(encoded "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID")"
while read -r line; do
  [ -z "$line" ] || query+="&commit=$(encoded "$line")"
done <<<"$COMMITS"
[ -z "${HARDWARE:-}" ] || query+="&hardware=$(encoded "$HARDWARE")"
[ -z "${VARIANT:-}" ] || query+="&variant=$(encoded "$VARIANT")"
while read -r line; do
  [ -z "$line" ] || query+="&$(encoded "${line%%=*}")=$(encoded "${line#*=}")"
done <<<"$CASE"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Links are followed. One that leads nowhere or in a circle, or a file that goes or grows meanwhile, costs no other.
[[ $RESULTS != -* ]] || RESULTS=./$RESULTS
find -L "$RESULTS" -type f -print0 >"$scratch/files" || true
[ -s "$scratch/files" ] || fail "$RESULTS holds no file. Set path to the folder that the tests write to."
flags=(--no-recursion)
[[ $(tar --version) != *GNU* ]] || flags+=(--hard-dereference --ignore-failed-read)
tar -czhf "$scratch/results.tgz" "${flags[@]}" --null -T "$scratch/files" || [ $? = 1 ]

# The token comes on standard input, where other users of the runner cannot see it.
status=$(
  printf 'Authorization: Bearer %s\n' "$LASTGOOD_TOKEN" |
    curl --silent --show-error --retry 7 --retry-all-errors --connect-timeout 10 --max-time 300 \
      --header @- --header 'Accept: text/markdown' --data-binary "@$scratch/results.tgz" \
      --output "$scratch/answer" --write-out '%{http_code}' --url "${LASTGOOD_URL%/}/api/v1/results/file?$query"
) || fail "Cannot reach $LASTGOOD_URL. Check url, and run this job again: a repeat does no harm."

[[ $status == 2* ]] || fail "The service answered $status: $(head -c 2000 "$scratch/answer" | tr '\r\n' '  ')"
# A proxy in front of the service may answer 200 with its sign-in page.
[ "$(head -n 1 "$scratch/answer")" = "### lastgood" ] ||
  fail "The answer is not lastgood's, so nothing may have been entered. Check url, and any proxy in front of it. It began: $(head -c 200 "$scratch/answer" | tr '\r\n' '  ')"
cat "$scratch/answer" >>"$GITHUB_STEP_SUMMARY"
if grep -qxF '> [!WARNING]' "$scratch/answer"; then
  missing="Some or all of the results were not entered. The job summary says why."
  if [ "${STRICT:-}" = true ]; then
    echo "::error title=lastgood::$missing"
    exit 1
  fi
  echo "::warning title=lastgood::$missing"
  exit
fi
echo "The results are with lastgood. The job summary says what they started."
