package finding

// The kinds of finding that only installer files have.
const (
	// FieldInvalid: a field is missing, or has a shape or value that the installer refuses or misreads.
	FieldInvalid ID = "field-invalid"
	// KeyUnknown: the installer does not know a key, and refuses or silently drops it.
	KeyUnknown ID = "key-unknown"
	// APIVersionUnsupported: the installer of that release does not read the file's apiVersion.
	APIVersionUnsupported ID = "api-version-unsupported"
	// CredentialsMissing: a controller gets no credentials for the cloud.
	CredentialsMissing ID = "credentials-missing"
)

// InstallerIDs lists them, causes before their consequences.
var InstallerIDs = []ID{APIVersionUnsupported, FieldInvalid, KeyUnknown, CredentialsMissing}
