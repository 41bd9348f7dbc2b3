SEALDEX_KEK=$(sealdex keys generate)
coproc agent { exec agent -config "$AGENT_SOURCE/sealdex.toml" -listen 127.0.0.1:0 -setup; }
trap 'kill $agent_PID' EXIT
while [ -z "${MANAGER-}" ] && read -r line <&"${agent[0]}"; do
	case $line in *=*) eval "$line" ;; esac
done

# A status of 500 or more is a failure. The block's last request is forbidden.
curl() {
	local status
	status=$(command curl --noproxy '*' --output reply --write-out '%{http_code}' "$@")
	cat reply
	if [ "$status" -ge 200 ] && [ "$status" -lt 500 ]; then echo "0 curl $status"; else echo "1 curl $status"; fi >>"$LOG"
}
block agent.2
