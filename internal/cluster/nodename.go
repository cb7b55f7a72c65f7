package cluster

import (
	"crypto/x509"
	"encoding/pem"
	"strings"
)

// NodeName returns the name of this node's Node object, without any network.
// The kubelet's client certificate is a better witness than the host name,
// which a flag or an in-tree provider may have overridden.
func NodeName(opts Options) string {
	if opts.NodeName != "" {
		return opts.NodeName
	}
	if src, err := kubeletSource(opts); err == nil {
		if name := src.certifiedNodeName(); name != "" {
			return name
		}
	}
	return opts.FallbackNodeName
}

func (s source) certifiedNodeName() string {
	_, user, err := s.currentContext()
	if err != nil || s.inline("client-certificate", &user.ClientCertificate, &user.ClientCertificateData) != nil {
		return ""
	}
	// The kubelet keeps its key in the same file.
	block, remainder := pem.Decode(user.ClientCertificateData)
	for block != nil && block.Type != "CERTIFICATE" {
		block, remainder = pem.Decode(remainder)
	}
	if block == nil {
		return ""
	}
	certificate, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return ""
	}
	if name, isNode := strings.CutPrefix(certificate.Subject.CommonName, "system:node:"); isNode {
		return name
	}
	return ""
}
