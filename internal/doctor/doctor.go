// Package doctor checks an installation, and says how to mend what is wrong with it.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/codexacpremote/codex-acp-remote/agent"
	"github.com/codexacpremote/codex-acp-remote/internal/console"
)

// A status is how a check ended. Only a failure makes the command fail.
type status string

const (
	ok      status = "ok"
	warning status = "warn"
	failure status = "fail"
	skipped status = "skip"
)

type check struct {
	Name   string `json:"name"`
	Status status `json:"status"`
	Detail string `json:"detail"`
	Remedy string `json:"remedy,omitempty"`
}

// Options say what to check. Agent.Log must be set.
type Options struct {
	Agent agent.Options
	// Via is the command that reaches the workspace, if that is not this machine.
	Via  []string
	JSON bool
}

type report struct {
	OK      bool    `json:"ok"`
	Version string  `json:"version"`
	Checks  []check `json:"checks"`
}

type doctor struct {
	Options
	out    io.Writer
	report report
}

// Run writes a report, and returns an error if a check has failed. It shows no secret, and calls no real model.
func Run(ctx context.Context, out io.Writer, opts Options) error {
	d := &doctor{Options: opts, out: out, report: report{OK: true, Version: opts.Agent.Version}}
	if !d.JSON {
		fmt.Fprintln(out, "codex-acp-remote", opts.Agent.Version)
	}
	hasCodex := d.checkCodex(ctx)
	d.add(d.sessions())
	d.checkWorkspace(ctx, hasCodex)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if d.JSON {
		if err := console.WriteJSON(out, d.report); err != nil {
			return err
		}
	}
	if !d.report.OK {
		return errors.New("a check has failed")
	}
	return nil
}

func (d *doctor) add(c check) {
	d.report.Checks, d.report.OK = append(d.report.Checks, c), d.report.OK && c.Status != failure
	if d.JSON {
		return
	}
	text := c.Detail
	if c.Remedy != "" {
		text += "\nRemedy: " + c.Remedy
	}
	fmt.Fprintf(d.out, "%-5s %-10s %s\n", c.Status, c.Name, strings.ReplaceAll(console.Visible(text), "\n", "\n"+strings.Repeat(" ", 17)))
}

func (d *doctor) skip(why string, names ...string) {
	for _, name := range names {
		d.add(check{Name: name, Status: skipped, Detail: why})
	}
}
