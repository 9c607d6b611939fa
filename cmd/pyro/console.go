package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/formats"
)

// console is the program's three streams. Results go to out, and all else to messages.
// Neither lets a control character through to a terminal.
type console struct {
	in            io.Reader
	out, messages io.Writer
	inIsTerminal  bool
	outIsTerminal bool
	// started is set once cobra has accepted the call. Whatever fails before is a wrong call.
	started bool

	screen   io.Writer // where progress is drawn; nil unless messages go to a terminal
	bar      *progressbar.ProgressBar
	barLabel string
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func newConsole(in, out, messages *os.File) *console {
	c := &console{in: in, out: out, messages: formats.ForTerminal(messages), inIsTerminal: isTerminal(in), outIsTerminal: isTerminal(out)}
	if c.outIsTerminal {
		c.out = formats.ForTerminal(out)
	}
	if isTerminal(messages) {
		c.screen = messages
	}
	return c
}

// say writes a line that is not a result. If that fails, there is nowhere left to complain.
func (c *console) say(format string, args ...any) {
	c.endProgress()
	_, _ = fmt.Fprintf(c.messages, format+"\n", args...)
}

// newsteller returns a say for a loop that waits. It passes over a line that it said last, or that comes too soon.
func (c *console) newsteller() func(format string, args ...any) {
	const betweenLines = 2 * time.Second
	var said string
	var saidAt time.Time
	return func(format string, args ...any) {
		if line := fmt.Sprintf(format, args...); line != said && time.Since(saidAt) >= betweenLines {
			c.say("%s", line)
			said, saidAt = line, time.Now()
		}
	}
}

// progress draws a bar of bytes on a terminal, or a spinner if the total is 0.
func (c *console) progress(label string, done, total int64) {
	if c.screen == nil {
		return
	}
	if label != c.barLabel {
		c.endProgress()
		if total == 0 {
			total = -1
		}
		c.barLabel, c.bar = label, progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(c.screen),
			progressbar.OptionSetDescription(label),
			progressbar.OptionShowBytes(done > 0),
			progressbar.OptionSetWidth(30),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetRenderBlankState(true),
			progressbar.OptionClearOnFinish(),
		)
	}
	_ = c.bar.Set64(done) // a bar that cannot be drawn harms nothing
}

func (c *console) endProgress() {
	if c.bar != nil {
		_ = c.bar.Finish()
		c.bar, c.barLabel = nil, ""
	}
}

// confirm asks before something is lost for good. Without a terminal, only --yes will do.
func (c *console) confirm(ctx context.Context, action string) error {
	if !c.inIsTerminal {
		return ask.Usagef("this would %s; give --yes to confirm", action)
	}
	if _, err := fmt.Fprintf(c.messages, "This will %s. Go on? [y/N] ", action); err != nil {
		return err
	}
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(c.in).ReadString('\n') // no answer means no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
		c.say("")
	}
	return errors.New("not confirmed, so nothing was changed")
}
