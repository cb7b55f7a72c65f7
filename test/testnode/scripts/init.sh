# Process 1 of the node: makes it a place where a kubelet can run, then becomes
# systemd. Arguments: the node's name, its address and its gateway.
set -eu
name=$1 address=$2 gateway=$3

# The kubelet makes cgroups in every controller. The cgroup namespace shows it
# only the node's own part of each.
awk '$3 == "cgroup" { print $2 }' /proc/mounts | while read -r controller; do
	mount -o remount,bind,rw "$controller"
done

# The kubelet insists on these values, and they belong to the whole machine.
# /proc/sys stays read-only, and plain files give the answers.
mkdir /run/sysctl
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
	kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
	key=${setting%=*}
	echo "${setting#*=}" >"/run/sysctl/${key##*/}"
	mount --bind "/run/sysctl/${key##*/}" "/proc/sys/$key"
done

ln -sf /dev/null /dev/kmsg

# containerd's overlays cannot be written on top of another overlay.
mkdir -p /var/lib/containerd
mount -t tmpfs -o mode=711 tmpfs /var/lib/containerd
mount --make-rshared /

# Kubernetes picks its address by the default route. Both ends of the link are
# in here and nobody has the gateway's address, so the route leads nowhere.
ip link add eth0 type veth peer name deadend0
ip address add "$address/24" dev eth0
ip link set deadend0 up
ip link set eth0 up
ip route add default via "$gateway"
ip route add unreachable 169.254.0.0/16

echo "$name" >/etc/hostname
printf '127.0.0.1 localhost\n%s %s\n' "$address" "$name" >/etc/hosts

exec /lib/systemd/systemd --unit=multi-user.target
