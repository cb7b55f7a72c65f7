# build.sh lays the files out, and defines tree and the package_ macros.
%global debug_package %{nil}
%global __os_install_post %{nil}
%global _build_id_links none
%global _binary_payload w6.gzdio
%global _buildhost localhost
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1

Name: kubemoor
Version: %{package_version}
Release: 1
Summary: %{package_summary}
Packager: %{package_maintainer}
License: Unspecified
AutoReqProv: no

%description
It only reports until there is an intent in /etc/kubemoor/config.yaml.

%install
cp -a '%{tree}/.' '%{buildroot}'

%files
/usr/bin/kubemoor
/usr/bin/kubectl-kubemoor
/usr/lib/systemd/system/kubemoor.service
/usr/share/bash-completion/completions/kubemoor
/usr/share/zsh/site-functions/_kubemoor
/usr/share/fish/vendor_completions.d/kubemoor.fish
%config(noreplace) /etc/default/kubemoor
%dir /etc/kubemoor

# In each script, $1 is the number of versions that will be installed.
%post
if [ "$1" -eq 1 ]; then
	systemctl --no-reload preset kubemoor.service || :
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
	systemctl try-restart kubemoor.service || :
fi

%preun
if [ "$1" -eq 0 ]; then
	if [ -d /run/systemd/system ]; then
		systemctl stop kubemoor.service || :
	fi
	systemctl --no-reload disable kubemoor.service || :
	/usr/bin/kubemoor uninstall --keep-settings ||
		echo "kubemoor: /var/lib/kubemoor and any guard drop-in stay; the node works with them" >&2
fi

%postun
if [ "$1" -eq 0 ] && [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
fi
