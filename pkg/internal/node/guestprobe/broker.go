package guestprobe

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/url"
	"time"

	"github.com/ccruntime/ccruntime/pkg/internal/model/kbs"
)

const dialTime = 10 * time.Second

// diagnose tells a wrong address or CA from a refusal, because a guest gives one error for all three. It sends no request.
func diagnose(ctx context.Context, broker kbs.Broker) string {
	address, err := url.Parse(broker.URL)
	if err != nil {
		return "the key broker's address is not a URL"
	}
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), address.Scheme)))
	if err != nil {
		return "the pod cannot reach the key broker's URL: " + err.Error()
	}
	defer connection.Close()
	if address.Scheme != "https" {
		return brokerRefuses
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(broker.CAs))
	err = tls.Client(connection, &tls.Config{ServerName: address.Hostname(), RootCAs: roots}).HandshakeContext(ctx)
	switch {
	case err == nil:
		return brokerRefuses
	case broker.CAs == "":
		// The canary's image has no public CAs, and the guest does.
		return "the key broker is reachable, so either it refuses the guest, or its certificate is from a private CA that the initdata lacks"
	default:
		return "the key broker's TLS certificate does not match its URL or CA: " + err.Error()
	}
}

const brokerRefuses = "the key broker is reachable, so it refuses the guest or lacks the resource"
