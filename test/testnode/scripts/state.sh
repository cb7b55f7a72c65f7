# Prints what usually explains a failed scenario. Every part may be absent.
journalctl --sync

section() {
	if [ -n "$2" ]; then
		printf '\n== %s\n%s\n' "$1" "$2" | cut -c 1-320
	fi
}

section "failed units" "$(systemctl --failed --no-legend)"
section "systemd" "$(journalctl --quiet _PID=1 | grep -v '\.mount: ' | tail -n 20)"
for unit in $(journalctl --field=_SYSTEMD_UNIT | sort); do
	case $unit in
	systemd-* | dbus.service | init.scope) ;;
	containerd.service | etcd.service) section "$unit" "$(journalctl --quiet --lines=8 --unit="$unit")" ;;
	*) section "$unit" "$(journalctl --quiet --lines=30 --unit="$unit")" ;;
	esac
done
for log in /var/log/pods/*/*/*.log; do
	section "$log" "$(tail -n 8 "$log" 2>/dev/null)"
done
if [ -e /root/.kube/config ]; then
	section "nodes and pods" "$(kubectl --request-timeout=5s get nodes,pods --all-namespaces --output=wide 2>&1 | tail -n 20)"
fi
