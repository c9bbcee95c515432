package executor

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"golang.org/x/sync/errgroup"
)

// shellDisk reaches the disk through helpers in the client's terminals.
type shellDisk struct{ *Workspace }

var errCutShort = errors.New("the workspace's answer was cut short")

// clockTick is how far a file's stamp may lag behind the time of its change.
const clockTick = 10 * time.Millisecond

func (d shellDisk) inspect(ctx context.Context, paths []string) ([]Info, error) {
	infos := make([]Info, len(paths))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(helpersAtOnce)
	for from := 0; from < len(paths); {
		to := from
		for size := 0; to < len(paths) && size < scriptLimit; to++ {
			size += len(paths[to]) + len("'' ")
		}
		batch, into := paths[from:to], infos[from:to]
		group.Go(func() error { return d.inspectBatch(ctx, batch, into) })
		from = to
	}
	return infos, group.Wait()
}

func (d shellDisk) inspectBatch(ctx context.Context, paths []string, infos []Info) error {
	asked := time.Now()
	out, err := d.helper(ctx, "set -- "+call(paths...)+script("look", "inspect"))
	if err != nil {
		return err
	}
	answered := time.Now()
	answer := fields{rest: out}
	var files []*Info
	for i, p := range paths {
		if infos[i] = answer.look(p); infos[i].Kind == Regular {
			files = append(files, &infos[i])
		}
	}
	if answer.short {
		return errCutShort
	}
	stats := strings.Split(answer.next(), "\n")
	now, nowSlack := parseTime(answer.next())
	sums := strings.Split(answer.rest, "\n")
	for i, f := range files {
		if len(sums) != len(files)+1 {
			return fmt.Errorf("cannot read the checksums of %s: %s", f.Path, lastWords(answer.rest))
		}
		if _, err := fmt.Sscan(sums[i], &f.sum.digest, &f.sum.size); err != nil {
			return fmt.Errorf("cannot read the checksum of %s: %w", f.Path, err)
		}
		f.changedBefore = answered // unless stat, which POSIX does not require, says more
		if len(stats) != len(files)+1 {
			return fmt.Errorf("cannot read the mode of %s", f.Path)
		}
		switch stat := strings.Fields(stats[i]); {
		case len(stat) == 3:
			changed, slack := parseTime(stat[2])
			age := now - changed
			f.identity, f.Mode = stat[0], stat[1]
			f.changedAfter, f.changedBefore = asked.Add(-age-nowSlack), answered.Add(-age+slack)
		case len(stat) > 3:
			f.identity, f.Mode = stat[0], octal(stat[1])
		}
	}
	return nil
}

// octal turns a mode as ls prints it, such as -rwxr-x---, into its permission bits.
func octal(listed string) string {
	var mode uint64
	for _, letter := range listed[1:min(len(listed), 10)] {
		if mode <<= 1; unicode.IsLower(letter) {
			mode |= 1
		}
	}
	return strconv.FormatUint(mode, 8)
}

// parseTime reads seconds since 1970, and says by how much they may fall short: some systems print no fraction.
func parseTime(text string) (t, slack time.Duration) {
	if t, err := time.ParseDuration(text + "s"); err == nil && t%time.Second != 0 {
		return t, clockTick
	}
	whole, _, _ := strings.Cut(text, ".")
	seconds, _ := strconv.ParseInt(whole, 10, 64)
	return time.Duration(seconds) * time.Second, time.Second
}

// look reads what the script function of that name prints.
func (f *fields) look(p string) Info {
	info := Info{Path: p, Kind: Kind(max(0, strings.Index("mfdo", f.next())))}
	info.LinkTo, info.Link = strings.CutPrefix(f.next(), "l")
	if folder, rest := f.next(), f.next(); folder != "" {
		info.folder, info.Real = path.Clean(folder), path.Clean(folder+rest)
	}
	return info
}

func (d shellDisk) read(ctx context.Context, file Info) (string, error) {
	const block = 64 << 10
	const blocks = answerLimit / block
	parts := make([]string, file.Size()/(block*blocks)+1)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(helpersAtOnce)
	for i := range parts {
		group.Go(func() (err error) {
			parts[i], err = d.helper(ctx, assign("file", file.Path)+
				fmt.Sprintf(`exec <"$file"; dd bs=%d skip=%d count=%d 2>/dev/null`+"\n", block, i*blocks, blocks))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return "", err
	}
	data := strings.Join(parts, "")
	if !file.sum.fits(data) {
		return "", errTorn
	}
	return data, nil
}

func (d shellDisk) write(ctx context.Context, p, data string) error {
	return d.upload(ctx, d.newSpool(ctx), data,
		assign("file", p)+`mkdir -p "${file%/*}/" && cat "$d/data" >"$file" && remove_spool`+"\n")
}

func (d shellDisk) arrange(ctx context.Context, a arrangement) error {
	var b strings.Builder
	step := func(words ...string) { b.WriteString(strings.TrimSuffix(call(words...), "\n") + " || exit\n") }
	if len(a.makeDirs) > 0 {
		step(slices.Concat([]string{"mkdir", "-p"}, a.makeDirs)...)
	}
	for _, p := range a.private {
		b.WriteString(assign("file", p) + `(umask 077; : >>"$file") && chmod 600 "$file" || exit` + "\n")
	}
	for _, m := range a.modes {
		step("chmod", m.mode, m.path)
	}
	for _, r := range a.renames {
		step("mv", "-f", r.from, r.to)
	}
	for _, l := range a.links {
		step("ln", "-s", "--", l.to, l.path)
	}
	if len(a.remove) > 0 {
		b.WriteString("set -- " + call(a.remove...) + assign("mark", a.mark) + script("remove"))
	}
	if len(a.discard) > 0 {
		step(slices.Concat([]string{"rm", "-f"}, a.discard)...)
	}
	if len(a.removeDirs) > 0 {
		b.WriteString("exec 2>/dev/null; rmdir " + call(a.removeDirs...) + "true\n")
	}
	if b.Len() > scriptLimit {
		return d.upload(ctx, d.newSpool(ctx), b.String(), `(. "$d/data") && remove_spool`+"\n")
	}
	_, err := d.helper(ctx, b.String())
	return err
}

// screenTest shows whether a terminal returns bytes or a rendered screen, and whether anything comes first.
const (
	screenTest   = `printf '<a\tb\033[m\rc \n'` + "\n"
	screenIntact = "<a\tb\033[m\rc \n"
)

func (d shellDisk) survey(ctx context.Context, dirs []string, marks Landmarks) (*survey, error) {
	ctx, cancel := d.bounded(ctx)
	defer cancel()
	end := nonce()
	out, before, err := d.framed(ctx, screenTest, "set -- "+call(dirs...)+
		assign("markers", strings.Join(marks.Markers, " "))+assign("texts", strings.Join(marks.Texts, " "))+
		assign("trees", strings.Join(marks.Trees, " "))+assign("documents", strings.Join(marks.Documents, " "))+assign("depth", marks.Depth)+
		assign("most", maxEntries)+assign("limit", answerLimit)+assign("end", end)+script("shell", "look", "walk", "survey"), nil)
	if err != nil {
		return nil, err
	}
	s := newSurvey(marks)
	before = strings.ReplaceAll(before, "\r\n", "\n")
	s.screen = !strings.HasSuffix(before, screenIntact)
	s.banner = s.screen || before != screenIntact
	for answer := (fields{rest: out}); ; {
		switch tag, p := answer.next(), answer.next(); {
		case answer.short && s.system.Shell == "":
			return nil, errCutShort
		case answer.short:
			return s, nil // what is left out is asked for when it is needed
		case tag == "system":
			s.system = System{OS: osName(p), Shell: answer.next(), Home: answer.next(), TempDir: answer.next()}
		case tag == "entry":
			if info := answer.look(p); !answer.short {
				s.add(info)
			}
		case tag == "marked":
			s.marked[p] = true
		case tag == "listed":
			s.listed[p] = true
		case tag == "text":
			var text string
			var whole bool
			if text, answer.rest, whole = strings.Cut(answer.rest, "\x00"+end+"\x00"); whole {
				s.texts[p] = text
			}
		}
	}
}

func osName(uname string) string {
	if uname == "Darwin" {
		return "macos"
	}
	return strings.ToLower(uname)
}
