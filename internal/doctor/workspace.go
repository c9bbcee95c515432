package doctor

import (
	"cmp"
	"context"
	"fmt"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/client"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/demo"
	"github.com/codexacpremote/codex-acp-remote/internal/execserver"
	"github.com/codexacpremote/codex-acp-remote/internal/place"
)

// checkWorkspace does all its work in the demo's scratch folder, with the demo's Codex home.
func (d *doctor) checkWorkspace(ctx context.Context, hasCodex bool) {
	unusable := func(err error, remedy string) {
		d.add(check{"workspace", failure, err.Error(), remedy})
		d.skip("there is no workspace", "sandbox", "proof")
	}
	stage, err := demo.Set(d.Agent)
	if err != nil {
		unusable(err, "set TMPDIR to a folder that you can write")
		return
	}
	defer stage.Strike()
	where, err := place.Open(ctx, d.Via, stage.Options)
	if err != nil {
		unusable(err, "the --via command, followed by sh, must give a shell on its standard input, with no terminal: ssh HOST, docker exec -i NAME")
		return
	}
	defer where.Close()
	ctx, cancel := bounded(ctx)
	defer cancel()
	project, err := stage.Project(ctx, where)
	if err != nil {
		unusable(err, "the workspace needs sh, mktemp, and a TMPDIR or /tmp that you can write")
		return
	}
	defer project.Remove()

	workspace := executor.Open(executor.Config{
		Roots: []string{project.Dir}, Files: where, Terminals: where, Landmarks: execserver.Landmarks,
		Sandbox: execserver.ReadOnlySandbox(project.Dir), Timeout: d.Agent.ClientTimeout, Log: d.Agent.Log,
		OwnSandbox: func() (string, error) { return codex.Find(d.Agent.Codex) },
	})
	defer workspace.Close(ctx)
	system, err := workspace.System(ctx)
	if err != nil {
		unusable(err, "the workspace needs a POSIX sh and its usual utilities")
		return
	}
	name := "this machine"
	if where.Via != "" {
		name = "through " + where.Via
	}
	d.add(check{Name: "workspace", Status: ok, Detail: fmt.Sprintf("%s: %s, with %s", name, cmp.Or(system.OS, "an unknown system"), system.Shell)})
	d.add(sandbox(workspace.Sandbox(ctx)))
	if !hasCodex {
		d.skip("Codex does not run", "proof")
	} else if err := prove(ctx, stage, where, project); err != nil {
		d.add(check{"proof", failure, err.Error(), "`codex-acp-remote run --demo --log-level debug`, with the same flags, shows each step"})
	} else {
		d.add(check{Name: "proof", Status: ok, Detail: "the real Codex and a scripted model ran a command and applied a patch"})
	}
}

func sandbox(program string) check {
	if program == "" {
		return check{
			"sandbox", warning, "none works in the workspace, so a command that may do more than read asks first",
			"for fewer questions, put codex on the workspace's PATH; on Linux its sandbox needs user namespaces",
		}
	}
	return check{Name: "sandbox", Status: ok, Detail: program + " confines commands"}
}

func prove(ctx context.Context, stage *demo.Stage, where *place.Place, project *demo.Project) (err error) {
	a, err := where.Start(ctx, stage.Options, client.Options{
		Permission: func(_ context.Context, q acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
			return client.Choose(q, acp.PermissionOptionKindAllowOnce), nil // the script is ours
		},
	})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, a.Stop()) }()
	session, err := a.NewSession(ctx, acp.NewSessionRequest{Cwd: project.Dir, McpServers: []acp.McpServer{}})
	if err != nil {
		return err
	}
	if _, err := a.Prompt(ctx, acp.PromptRequest{SessionId: session.SessionId, Prompt: []acp.ContentBlock{acp.TextBlock(demo.Prompt)}}); err != nil {
		return err
	}
	return project.Verify(ctx)
}
