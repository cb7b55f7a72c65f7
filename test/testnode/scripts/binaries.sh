# Puts the programs of Kubernetes version $2 in the directory $1.
set -eu
out=$1 version=$2

micromamba create --yes --quiet --prefix "$out/env" --override-channels --channel conda-forge \
	"kubernetes-server==$version" "kubernetes-client==$version"
for program in kubelet kubeadm kubectl kube-apiserver kube-controller-manager kube-scheduler; do
	mv "$out/env/bin/$program" "$out/"
done
rm -rf "$out/env"
