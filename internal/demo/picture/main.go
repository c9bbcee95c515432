// Picture runs the demo on a pseudo-terminal and draws what it showed:
//
//	make build && CODEX_PATH=tools/node_modules/.bin/codex go run ./internal/demo/picture bin/codex-acp-remote >docs/demo.svg
package main

import (
	"cmp"
	"fmt"
	"html"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/creack/pty"
)

const (
	columns                       = 86
	cellWidth, lineHeight, margin = 8.5, 19, 20
)

// looks are the styles that run uses. It gives a whole line one style.
var looks = map[string]string{
	"1": ` font-weight="bold" fill="#ffffff"`, "2": ` fill="#9198a1"`,
	"31": ` fill="#ff7b72"`, "32": ` fill="#56d364"`, "33": ` fill="#e3b341"`, "36": ` fill="#76c7e8"`,
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: picture PROGRAM")
	}
	cmd := exec.Command(os.Args[1], "run", "--demo")
	cmd.Env = append(os.Environ(), "TERM=xterm", "NO_COLOR=")
	tty, err := pty.Start(cmd)
	if err != nil {
		log.Fatal(err)
	}
	shown, _ := io.ReadAll(tty) // a terminal ends with an error
	if err := cmd.Wait(); err != nil {
		log.Fatalf("the demo failed: %v\n%s", err, shown)
	}
	draw(os.Stdout, strings.Split("% codex-acp-remote run --demo\r\n"+strings.TrimSpace(string(shown)), "\r\n"))
}

func draw(w io.Writer, lines []string) {
	sgr := regexp.MustCompile(`\x1b\[(\d+)m`)
	fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg" width="%v" height="%d" role="img" font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#d1d7e0">
<title>A run of the demo: the real Codex and a scripted model mend a failing script</title>
<rect width="100%%" height="100%%" rx="8" fill="#151b23"/>
`, columns*cellWidth+2*margin, len(lines)*lineHeight+2*margin)
	for i, line := range lines {
		erased := strings.Split(line, "\r\x1b[K") // the sign of life
		line = erased[len(erased)-1]
		look := ""
		for _, match := range sgr.FindAllStringSubmatch(line, -1) {
			look = cmp.Or(look, looks[match[1]])
		}
		if text := sgr.ReplaceAllString(line, ""); text != "" {
			fmt.Fprintf(w, "<text x=\"%d\" y=\"%d\" xml:space=\"preserve\"%s>%s</text>\n", margin, margin+14+i*lineHeight, look, html.EscapeString(text))
		}
	}
	fmt.Fprintln(w, "</svg>")
}
