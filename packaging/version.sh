# Turns the output of git describe ($1) into a version that dpkg and rpm both
# accept and sort alike. $2 is the commit's time in Unix seconds.
set -eu

case $1 in
'' | *[!0-9A-Za-z.+-]*)
	echo "VERSION \"$1\" may hold only letters, digits and . + -" >&2
	exit 1
	;;
v[0-9]*.* | [0-9]*.*)
	# A pre-release sorts before its release, and later commits after their tag.
	echo "${1#v}" | sed -E 's/-dirty$/+dirty/; s/-([0-9]+)-g([0-9a-f]+)/+git\1.\2/; s/^([0-9.]+)-/\1~/; s/-/./g'
	;;
*)
	# With no tag, the time gives the order, and any release is newer.
	echo "0~git$2.$1" | tr - .
	;;
esac
