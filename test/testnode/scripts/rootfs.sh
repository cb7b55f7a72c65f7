# Builds the node's root filesystem in the directory $1.
set -eu
root=$1

# shellcheck disable=SC2016 # apt expands it
mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
if [ -z "$mirror" ]; then
	echo "apt knows no Debian mirror: add one, and run apt-get update" >&2
	exit 1
fi

packages=systemd,systemd-sysv,dbus,containerd,runc,containernetworking-plugins,iproute2,iptables
packages=$packages,etcd-server,busybox-static,procps,curl,prometheus
debootstrap --variant=minbase --include="$packages" bookworm "$root" "$mirror"

# Scenarios start these when they need them.
systemctl --root="$root" disable etcd.service prometheus.service
# The kernel is the host's, so nothing may tune it; timers would only add noise.
systemctl --root="$root" mask systemd-sysctl.service systemd-binfmt.service systemd-modules-load.service \
	systemd-remount-fs.service systemd-pstore.service console-getty.service timers.target

# debootstrap copies the host's resolver and mirror, which the node cannot reach.
: >"$root/etc/resolv.conf"
: >"$root/etc/apt/sources.list"
: >"$root/etc/machine-id"
rm -rf "$root"/var/cache/apt/archives/*.deb "$root"/var/lib/apt/lists/* "$root"/usr/share/doc/*
