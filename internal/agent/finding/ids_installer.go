package finding

// InstallerIDs lists the kinds of finding that only installer files have.
var InstallerIDs []ID
