#!/bin/sh
# Runs the real binary on a copy of the broken node beside this script.
set -eu

binary=$1
scratch=$(mktemp -d)
root=$scratch/node
daemon=
trap '[ -z "$daemon" ] || kill "$daemon"; rm -rf "$scratch"' EXIT
cp -R "$(dirname "$0")/node" "$root"
mkdir -p "$root/etc/systemd/system/multi-user.target.wants"
ln -s /usr/local/lib/systemd/system/rke2-server.service "$root/etc/systemd/system/multi-user.target.wants/"
drop_in=$root/etc/rancher/rke2/config.yaml.d/zz-kubemoor.yaml

say() { printf '\n=== %s\n\n' "$1"; }

fail() {
	echo "demo failed: $1" >&2
	exit 1
}

# expect STATUS COMMAND: runs kubemoor, and stops the demo on another exit status.
expect() {
	echo "\$ kubemoor $2"
	status=0
	"$binary" "$2" --root "$root" --kubernetes-version 1.33.4 2>"$scratch/errors" || status=$?
	[ "$status" = "$1" ] || fail "$2 exited with $status: $(cat "$scratch/errors")"
}

await() {
	tries=300
	until "$@"; do
		tries=$((tries - 1))
		[ "$tries" -gt 0 ] || fail "still not true: $*"
		sleep 0.1
	done
}

say "1. An RKE2 server on bare metal stays tainted. Why?"
expect 1 doctor

say "2. The intent says provider: none. What would change?"
expect 0 plan

say "3. Repair it. A second run writes nothing."
expect 0 apply
echo
expect 0 apply
echo
expect 0 doctor

say "4. The daemon guards it: someone switches the controller off again."
"$binary" run --root "$root" --kubernetes-version 1.33.4 --log-format text 2>"$scratch/log" &
daemon=$!
await grep -q started "$scratch/log"
echo "\$ kubemoor run &"
echo "\$ echo 'disable-cloud-controller: true' > /etc/rancher/rke2/config.yaml.d/zz-kubemoor.yaml"
echo 'disable-cloud-controller: true' >"$drop_in"
await grep -q repaired "$scratch/log"
grep repaired "$scratch/log"
echo
cat "$drop_in"
kill "$daemon"
wait "$daemon" || fail "the daemon did not stop cleanly"
daemon=
echo
expect 0 doctor >/dev/null
echo "The node is right again."
