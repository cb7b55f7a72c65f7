package cloudconfig

// gceSchema serves both providers. They ignore unknown names and require no
// key, since the metadata server supplies the defaults.
func gceSchema() iniSchema {
	return iniSchema{openEnded: true, sections: map[string]keys{
		"Global": keys{"token-body": secret}.
			with(text, `token-url project-id network-project-id network-name subnetwork-name secondary-range-name
				node-instance-prefix api-endpoint container-api-endpoint local-zone stack-type`).
			with(boolean, "regional multizone").
			with(list, "node-tags alpha-features"),
	}}
}
