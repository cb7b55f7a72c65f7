# Starts a node. This runs as process 1 of new PID, mount and network
# namespaces, so every process and mount below ends when it does.
#
# Arguments: the root filesystem, the script that the node starts with, its
# name, its address, its gateway, then the cgroups to run in.
set -eu
rootfs=$1 init=$2 name=$3 address=$4 gateway=$5
shift 5

for cgroup; do
	echo 0 >"$cgroup/cgroup.procs"
done

mount --make-rprivate /
mount -t proc proc /proc

# All that the node writes stays in memory. Its own /run also keeps
# systemd-nspawn from the host's, and from other nodes'.
mount -t tmpfs -o mode=755 tmpfs /run
mkdir /run/upper /run/work /run/node
mount -t overlay -o "lowerdir=$rootfs,upperdir=/run/upper,workdir=/run/work" overlay /run/node

# The system call filter would keep runc from starting containers.
export SYSTEMD_SECCOMP=0
exec systemd-nspawn --quiet --directory=/run/node --machine="$name" \
	--keep-unit --register=no --console=pipe --private-network \
	--link-journal=no --resolv-conf=off --timezone=off \
	--capability=all --drop-capability=CAP_SYS_MODULE,CAP_SYS_TIME,CAP_SYS_RAWIO \
	/bin/sh -c "$init" init "$name" "$address" "$gateway"
