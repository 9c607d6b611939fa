package server

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/pyro/pyro/internal/private"
)

// CAFile returns the certificate that clients must trust where a server issues its own.
// It is made when the directory is first served with TLS, and is no secret.
func CAFile(dir string) string { return filepath.Join(dir, caFile) }

const caFile, caKeyFile = "tls/ca.pem", "tls/ca-key.pem"

// tlsConfig returns nil if the server does without TLS.
func (s *Server) tlsConfig() (*tls.Config, error) {
	var certificate tls.Certificate
	var err error
	switch {
	case !s.secure:
		return nil, nil
	case s.config.CertFile != "":
		certificate, err = tls.LoadX509KeyPair(s.config.CertFile, s.config.KeyFile)
	default:
		if certificate, err = s.issueCertificate(); err == nil {
			s.config.Logger.Info("using the server's own certificate; give clients the CA file", "ca", CAFile(s.config.Dir))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("the TLS certificate: %w", err)
	}
	return &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}, nil
}

// issueCertificate makes a new certificate at each start, so that it follows the machine's addresses.
func (s *Server) issueCertificate() (tls.Certificate, error) {
	ca, err := loadCA(s.config.Dir)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Pyro server"}, NotAfter: ca.Leaf.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, name := range s.names() {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if name != "" {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	return sign(template, &ca)
}

// names leaves out what the machine cannot say of itself; TLSNames can make up for that.
func (s *Server) names() []string {
	hostname, _ := os.Hostname()
	host, _, _ := net.SplitHostPort(s.config.Listen)
	advertised, _, _ := net.SplitHostPort(s.config.Cluster.Advertise)
	names := append([]string{"localhost", "127.0.0.1", "::1", hostname, host, advertised}, s.config.TLSNames...)
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok {
			names = append(names, network.IP.String())
		}
	}
	return names
}

// sign makes a key and its certificate, which signs itself if there is no issuer.
func sign(template *x509.Certificate, issuer *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	parent, signer := template, crypto.PrivateKey(key)
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey
	}
	template.NotBefore = time.Now().Add(-24 * time.Hour) // for clients whose clocks are behind
	signed, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	return tls.Certificate{Certificate: [][]byte{signed}, PrivateKey: key}, err
}

func loadCA(dir string) (tls.Certificate, error) {
	certFile, keyFile := CAFile(dir), filepath.Join(dir, caKeyFile)
	if _, err := os.Stat(certFile); errors.Is(err, fs.ErrNotExist) {
		if err := createCA(certFile, keyFile); err != nil {
			return tls.Certificate{}, err
		}
	}
	return tls.LoadX509KeyPair(certFile, keyFile)
}

func createCA(certFile, keyFile string) error {
	ca, err := sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "Pyro CA " + rand.Text()[:8]}, NotAfter: time.Now().AddDate(20, 0, 0),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
	if err != nil {
		return err
	}
	key, err := x509.MarshalPKCS8PrivateKey(ca.PrivateKey)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(certFile), 0o700)
	}
	if err == nil {
		err = private.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	}
	if err != nil {
		return err
	}
	return private.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: ca.Certificate[0]}))
}
