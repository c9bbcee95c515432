package harness

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// An Editor describes a simulated client. To vary one, copy it and set its exported fields.
type Editor struct {
	Name string
	// NoFiles and NoTerminals withhold those calls.
	NoFiles, NoTerminals bool
	// Capabilities are declared besides files and terminals.
	Capabilities acp.ClientCapabilities
	// Format rewrites a file's text as it is saved.
	Format func(path, text string) string
	// Lag is how many reads still get a buffer's old text after its file has changed on disk.
	Lag int
	// MaxLine is the longest line that the agent may send. Zero is no limit.
	MaxLine int
	// DropsEarlyUpdates loses the updates that come before the reply that names their session.
	DropsEarlyUpdates bool
	// RefusesEarlyCalls fails the file and terminal calls that come before that reply.
	RefusesEarlyCalls bool

	files     fileHabits
	terminals terminalHabits
}

// Banner is what start-up files print in Zed's terminals.
const Banner = "Welcome! You have 3 new messages."

// The simulated editors.
var (
	// Plain does what ACP says, and offers forms. It is the default.
	Plain = Editor{
		Name:         "plain",
		Capabilities: acp.ClientCapabilities{Elicitation: &acp.ElicitationCapabilities{Form: &acp.ElicitationFormCapabilities{}}},
		files:        fileHabits{missing: jsonrpc.CodeNotFound},
	}

	// Zed runs commands in an interactive shell and returns the head of the rendered screen.
	// Its file calls work on buffers, which hide line endings and encodings.
	Zed = Editor{
		Name: "zed",
		Capabilities: acp.ClientCapabilities{
			Meta:        acp.Meta{"terminal_output": json.RawMessage("true"), "terminal-auth": json.RawMessage("true")},
			Auth:        acp.AuthCapabilities{Terminal: true},
			Elicitation: &acp.ElicitationCapabilities{Form: &acp.ElicitationFormCapabilities{}, Url: &acp.ElicitationUrlCapabilities{}},
		},
		DropsEarlyUpdates: true,
		RefusesEarlyCalls: true,
		files:             fileHabits{outside: jsonrpc.CodeNotFound, pastEnd: jsonrpc.CodeInvalidParams, decode: decodeLikeZed, merges: true},
		terminals: terminalHabits{
			launch: func(shell string, argv []string) []string {
				return []string{shell, "-i", "-c", "exec " + quote(argv...) + " </dev/null"}
			},
			screen: true, pty: true, openInput: true,
			signalled: func(string) int64 { return 1 },
		},
	}

	// Acpx starts commands directly, and keeps file calls inside the project.
	Acpx = Editor{
		Name:      "acpx",
		files:     fileHabits{missing: jsonrpc.CodeNotFound, outside: jsonrpc.CodeInternal},
		terminals: terminalHabits{defaultLimit: 64 << 10, kills: wholeTree},
	}

	// Toad leaves a command's input open and its children alive, and loses CRs and stray bytes in files.
	Toad = Editor{
		Name:  "toad",
		files: fileHabits{decode: decodeLikeToad, noFolders: true, nullResult: true},
		terminals: terminalHabits{
			launch: func(shell string, argv []string) []string {
				if strings.Contains(argv[0], " ") {
					return []string{shell, "-c", argv[0]}
				}
				return []string{shell, "-c", quote(argv...)}
			},
			pty: true, openInput: true, kills: childOnly,
			signalled: func(name string) int64 { return -signalNumber(name) },
		},
	}

	// CoCalc2025 answers terminal/create only when the command has ended, and kills nothing on release.
	// What it gives a command as input is not known, so it gets the harder case: a pipe that stays open.
	CoCalc2025 = Editor{
		Name:              "cocalc-2025",
		DropsEarlyUpdates: true,
		files:             fileHabits{missing: jsonrpc.CodeInternal, outside: jsonrpc.CodeInternal},
		terminals: terminalHabits{
			launch: func(shell string, argv []string) []string {
				if len(argv) > 2 && argv[0] == "sh" && argv[1] == "-c" {
					argv = argv[2:]
				}
				return []string{shell, "-c", strings.Join(argv, " ")}
			},
			openInput: true, defaultLimit: 4000, createBlocks: true, releaseSpares: true,
		},
	}

	// CodeCompanion offers files alone, and reads a missing one as empty.
	CodeCompanion = Editor{Name: "codecompanion", NoTerminals: true}

	// CoCalc offers nothing, and ends an agent that sends a long line.
	CoCalc = Editor{Name: "cocalc", NoFiles: true, NoTerminals: true, MaxLine: 1 << 20, DropsEarlyUpdates: true}

	// Editors are those that offer both files and terminals.
	Editors = []Editor{Plain, Zed, Acpx, Toad, CoCalc2025}
)

// EachEditor runs test in parallel for each of Editors.
func EachEditor(t *testing.T, test func(*testing.T, Editor)) {
	t.Helper()
	for _, editor := range Editors {
		t.Run(editor.Name, func(t *testing.T) {
			t.Parallel()
			test(t, editor)
		})
	}
}

func (e Editor) offers(method string) bool {
	switch family, _, _ := strings.Cut(method, "/"); family {
	case "fs":
		return !e.NoFiles
	case "terminal":
		return !e.NoTerminals
	case "elicitation":
		return e.Capabilities.Elicitation != nil
	}
	return true
}
