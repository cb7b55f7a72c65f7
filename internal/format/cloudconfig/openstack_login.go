package cloudconfig

import "strings"

// login holds Keystone settings under their cloud.conf keys, whichever file
// they come from. The rules are those of gophercloud, which both providers use.
type login struct {
	section
	inTree bool
	// mayBePartial is set if a file that we do not see may add settings.
	mayBePartial bool
	// inCloudsYAML makes messages use that file's keys.
	inCloudsYAML bool
}

func (l login) spell(key string) string {
	if l.inCloudsYAML {
		return cloudsYAMLKey(key)
	}
	return key
}

func (c *checker) checkLogin(l login) {
	c.checkURL(failure, l.get("auth-url"))
	if !l.has("auth-url") {
		c.loginLacks(l, "auth-url", false)
	}
	switch {
	case l.has("token"):
	case l.has("password"), l.has("trust-id") && l.has("trustee-password"):
		c.checkPasswordLogin(l)
	case l.has("application-credential-id", "application-credential-name"):
		if !l.has("application-credential-secret") {
			c.loginLacks(l, "application-credential-secret", false)
		}
		if !l.has("application-credential-id") {
			c.checkUser(l)
		}
	case l.has("application-credential-secret"):
		c.loginLacks(l, "application-credential-id", false)
	default:
		c.loginLacks(l, "password", l.has("cert-file"))
	}
}

func (c *checker) loginLacks(l login, key string, unsure bool) {
	message := "the OpenStack login has no " + l.spell(key)
	// The in-tree provider takes everything but the password from OS_* too.
	if l.inTree && key != "password" && !c.req.NoOpenStackVariables {
		message, unsure = message+", unless the component's environment supplies it", true
	}
	c.invalid(warningIf(unsure || l.mayBePartial), l.get(key).at, message, "Set "+l.spell(key)+".")
}

func (l login) identityVersion() int { return identityVersion(l.get("auth-url").value) }

// identityVersion is 0 if the server decides; today that nearly always means 3.
func identityVersion(authURL string) int {
	switch endpoint := strings.TrimSuffix(authURL, "/"); {
	case strings.HasSuffix(endpoint, "/v3"):
		return 3
	case strings.HasSuffix(endpoint, "/v2.0"):
		return 2
	}
	return 0
}

func (c *checker) checkUser(l login) {
	switch {
	case l.has("user-id", "trustee-id"):
	case !l.has("username"):
		c.loginLacks(l, "username", false)
	case l.identityVersion() != 2 && !l.has("domain-id", "domain-name", "user-domain-id", "user-domain-name"):
		c.loginLacks(l, "domain-name", l.identityVersion() != 3)
	}
}

func (c *checker) checkPasswordLogin(l login) {
	c.checkUser(l)
	if !l.has("tenant-id", "tenant-name", "trust-id") {
		c.loginLacks(l, "tenant-name", true) // the user may have a default project
		return
	}
	if l.identityVersion() == 2 || l.has("trust-id") {
		return
	}
	domainID, domainName := l.get("user-domain-id", "domain-id"), l.get("user-domain-name", "domain-name")
	c.checkExclusive(l, l.get("username"), l.get("user-id"))
	c.checkExclusive(l, domainID, domainName)
	if !l.has("username") {
		c.checkExclusive(l, l.get("user-id"), l.get("user-domain-id", "domain-id", "user-domain-name", "domain-name"))
	}
	userIsComplete := l.has("user-id", "user-domain-id", "user-domain-name")
	if userIsComplete && !l.has("tenant-id", "tenant-domain-id", "tenant-domain-name", "domain-id", "domain-name") {
		c.invalid(warningIf(l.inTree || l.mayBePartial || l.identityVersion() != 3), l.get("tenant-name").at,
			l.get("tenant-name").key+" does not say which domain the project is in", "Name the project's domain, or use "+l.spell("tenant-id")+".")
	}
}

func (c *checker) checkExclusive(l login, first, second setting) {
	if first.isSet() && second.isSet() {
		// A clouds.yaml also serves other clients, which accept both.
		c.invalid(warningIf(l.inCloudsYAML || l.mayBePartial || l.identityVersion() != 3), second.at,
			"the provider refuses a Keystone v3 login with both "+first.key+" and "+second.key, "Remove one of the two.")
	}
}
