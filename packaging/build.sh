# Packs dist/build/ARCH/kubemoor; `make packages` runs this.
# Arguments: the version, the architecture, the host's architecture, then formats.
set -eu
umask 022

# File times come from the commit, so that two builds of it are the same.
: "${SOURCE_DATE_EPOCH:=$(git log -1 --format=%ct 2>/dev/null || date +%s)}"
export SOURCE_DATE_EPOCH
version=$(sh packaging/version.sh "$1" "$SOURCE_DATE_EPOCH")
arch=$2 host_binary=dist/build/$3/kubemoor
shift 3
work=$PWD/dist/build/$arch
summary="Keeps a Kubernetes node's cloud-provider settings right"

# lay_out ROOT PREFIX ZSH_FOLDER
lay_out() {
	base=$1$2
	install -D "$work/kubemoor" "$base/bin/kubemoor"
	ln -s kubemoor "$base/bin/kubectl-kubemoor"
	sed "s|^ExecStart=/usr/|ExecStart=$2/|" systemd/kubemoor.service | put "$base/lib/systemd/system/kubemoor.service"
	complete_in bash "$base/share/bash-completion/completions/kubemoor"
	complete_in zsh "$base/share/zsh/$3/_kubemoor"
	complete_in fish "$base/share/fish/vendor_completions.d/kubemoor.fish"
}

complete_in() {
	mkdir -p "${2%/*}"
	"$host_binary" completion "$1" >"$2"
}

put() {
	mkdir -p "${1%/*}"
	cat >"$1"
}

lay_out_package() {
	lay_out "$1" /usr "$2"
	put "$1/etc/default/kubemoor" <systemd/kubemoor.env
	mkdir "$1/etc/kubemoor"
}

pack_deb() {
	root=$work/deb
	lay_out_package "$root" vendor-completions
	size=$(du -sk --apparent-size "$root" | cut -f1)
	(cd "$root" && find usr -type f | sort | xargs md5sum) >"$work/md5sums"
	put "$root/DEBIAN/md5sums" <"$work/md5sums"
	echo /etc/default/kubemoor >"$root/DEBIAN/conffiles"
	install packaging/deb/postinst packaging/deb/prerm packaging/deb/postrm "$root/DEBIAN"
	cat >"$root/DEBIAN/control" <<-END
		Package: kubemoor
		Version: $version
		Architecture: $arch
		Maintainer: $MAINTAINER
		Installed-Size: $size
		Section: admin
		Priority: optional
		Description: $summary
		 It only reports until there is an intent in /etc/kubemoor/config.yaml.
	END
	dpkg-deb --root-owner-group -Zgzip -z6 --build "$root" "dist/kubemoor_${version}_$arch.deb"
}

pack_rpm() {
	lay_out_package "$work/rpm" site-functions
	rpmbuild --quiet -bb --target "$(echo "$arch" | sed 's/amd64/x86_64/; s/arm64/aarch64/')-linux" \
		--define "_topdir $work/rpmbuild" --define "_rpmdir $PWD/dist" --define "_rpmfilename kubemoor-$version-1.%%{ARCH}.rpm" \
		--define "tree $work/rpm" \
		--define "package_version $version" --define "package_summary $summary" \
		--define "package_maintainer $MAINTAINER" packaging/kubemoor.spec
}

# It holds no folders, so unpacking it leaves the owner and mode of /usr/local's alone.
pack_tar() (
	lay_out "$work/tar" /usr/local site-functions
	archive=$PWD/dist/kubemoor_${version}_linux_$arch.tar.gz
	cd "$work/tar/usr/local"
	find bin lib share ! -type d | sort |
		tar --create --gzip --file "$archive" --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" --files-from -
)

for format; do
	case $format in
	deb | rpm | tar) "pack_$format" ;;
	*)
		echo "unknown format \"$format\": the formats are deb, rpm and tar" >&2
		exit 1
		;;
	esac
done
