package peer

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"time"

	"github.com/pyro/pyro/fault"
)

// The names in every server's certificate. A caller asks for one of them to say what it is.
const (
	MemberName  = "member.pyro.invalid"
	joiningName = "joining.pyro.invalid"
)

// NewSecret returns a secret for a new cluster.
func NewSecret() string { return "pyro_join_" + rand.Text() }

// Credentials prove that a server knows the cluster's secret. The key of the cluster's certificate authority
// is derived from the secret, so each server issues its own certificate, and the secret itself never travels.
type Credentials struct {
	// CA, Certificate and Key are PEM.
	CA, Certificate, Key []byte
	config               *tls.Config
}

// NewCredentials issues a certificate.
func NewCredentials(secret string) (*Credentials, error) {
	// Anyone who can connect sees a signature, and can try guesses against it.
	const shortest = 24
	if len(secret) < shortest {
		return nil, fault.Invalid.Errorf("the join secret has %d characters; it needs at least %d random ones", len(secret), shortest)
	}
	seed, err := hkdf.Key(sha256.New, []byte(secret), nil, "pyro cluster authority 1", ed25519.SeedSize)
	if err != nil {
		return nil, err
	}
	signer := ed25519.NewKeyFromSeed(seed)
	from, to := time.Unix(0, 0), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC) // so that no clock matters
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Pyro cluster"}, NotBefore: from, NotAfter: to, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	own := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Pyro server"}, NotBefore: from, NotAfter: to, DNSNames: []string{MemberName, joiningName},
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	public, private, keyErr := ed25519.GenerateKey(nil)
	ca, caErr := x509.CreateCertificate(rand.Reader, authority, authority, signer.Public(), signer)
	certificate, ownErr := x509.CreateCertificate(rand.Reader, own, authority, public, signer)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	if err := errors.Join(keyErr, caErr, ownErr, err); err != nil {
		return nil, err
	}
	encode := func(kind string, data []byte) []byte { return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data}) }
	c := &Credentials{CA: encode("CERTIFICATE", ca), Certificate: encode("CERTIFICATE", certificate), Key: encode("PRIVATE KEY", key)}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.CA)
	c.config = &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}, MinVersion: tls.VersionTLS13,
		RootCAs: roots, ClientCAs: roots, ClientAuth: tls.RequireAndVerifyClientCert, ServerName: MemberName,
	}
	return c, nil
}

// TLS returns the settings for either end of a connection between members.
func (c *Credentials) TLS() *tls.Config { return c.config.Clone() }
