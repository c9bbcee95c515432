package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strings"
	"testing"
)

// check.sh proves the other archives by installing them, which it cannot do for Windows.
func TestZipHoldsItsFiles(t *testing.T) {
	var packed bytes.Buffer
	check(t, packZip(&packed, "folder", []file{{"a.exe", 0o755, []byte("program")}}))
	archive, err := zip.NewReader(bytes.NewReader(packed.Bytes()), int64(packed.Len()))
	check(t, err)
	data, err := fs.ReadFile(archive, "folder/a.exe")
	check(t, err)
	if entry := archive.File[0]; string(data) != "program" || entry.Mode() != 0o755 || !entry.Modified.Equal(fileTime) {
		t.Errorf("got %q with mode %v and time %v", data, entry.Mode(), entry.Modified)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for _, bad := range []struct{ version, target, named string }{
		{"", "linux/amd64", "-version"},
		{"v1.2.3", "linux/amd64", `"v1.2.3"`},
		{"1.2", "linux/amd64", `"1.2"`},
		{"1.2.3 -X main.name=x", "linux/amd64", "-version"},
		{"1.2.3", "plan9/amd64", `"plan9/amd64"`},
	} {
		if err := run(bad.version, t.TempDir(), []string{bad.target}); err == nil || !strings.Contains(err.Error(), bad.named) {
			t.Errorf("%+v: got %v", bad, err)
		}
	}
}

func TestCodeWithNoLicenceIsRefused(t *testing.T) {
	dir := t.TempDir()
	p := goPackage{Dir: dir, Module: &goModule{Path: "example.com/bare", Dir: dir}}
	if err := p.addLicences(map[string]string{}); err == nil || !strings.Contains(err.Error(), p.Module.Path) {
		t.Errorf("got %v", err)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
