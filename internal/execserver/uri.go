package execserver

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/codexacpremote/codex-acp-remote/executor"
)

// A fileURI is a clean absolute path that is a file: URI on the wire.
type fileURI string

func (u fileURI) MarshalText() ([]byte, error) { return []byte(URI(string(u))), nil }

func (u *fileURI) UnmarshalText(text []byte) error {
	p, err := PathOf(string(text))
	*u = fileURI(p)
	return err
}

// URI returns the file: URI of an absolute path.
func URI(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(path, "/")}).String()
}

// PathOf returns the clean path that a file: URI names.
func PathOf(uri string) (string, error) {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" || u.Host != "" && u.Host != "localhost" || !strings.HasPrefix(u.Path, "/") {
		return "", fmt.Errorf("%q does not name a file in the workspace", uri)
	}
	if onDrive := u.Path[1:]; !strings.HasPrefix(onDrive, "/") && executor.IsAbs(onDrive) {
		return executor.Clean(onDrive), nil
	}
	return executor.Clean(u.Path), nil
}
