package region

import (
	"bufio"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/segment"
)

// manifest is a shard whose rows are all in segments, without those files.
type manifest struct {
	Version  int
	Layout   segment.Layout
	Writers  map[string]writer
	SweptAt  int64
	Segments []imagedSegment
	Feed     feed `json:",omitzero"`
}

type imagedSegment struct {
	segment.Meta
	Marks []byte
}

const manifestVersion = 1

// Image is a whole shard at one moment, for another server to copy. It must be released.
type Image struct {
	*Version
	Manifest []byte
	files    []*file
	shard    *Shard
	feed     feed
}

// Flush returns once all rows written so far are in segments.
func (s *Shard) Flush(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.flushAll(ctx)
}

// Image flushes the shard and pins it. No write may be in progress.
func (s *Shard) Image(ctx context.Context) (_ *Image, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.flushAll(ctx); err != nil {
		return nil, err
	}
	image, m := &Image{shard: s, feed: s.feed}, manifest{Feed: s.feed, Version: manifestVersion, Layout: s.layout, Writers: s.writers, SweptAt: s.sweptAt}
	for _, p := range s.segments {
		if p.marks.Count() < p.file.Rows {
			m.Segments, image.files = append(m.Segments, imagedSegment{p.file.Meta, p.marks.Encode()}), append(image.files, p.file)
		}
	}
	if image.Manifest, err = json.Marshal(m); err == nil {
		image.Version, err = s.Pin()
	}
	return image, err
}

// WriteFiles writes the feed and the segment files, end to end.
func (im *Image) WriteFiles(w io.Writer) error {
	if err := im.shard.sendFeed(w, im.feed); err != nil {
		return err
	}
	for _, f := range im.files {
		if _, err := f.CopyTo(w); err != nil {
			return fmt.Errorf("copying segment file %s: %w", f.path, err)
		}
	}
	return nil
}

// Receive makes a shard, without a label, from an image's manifest and files. It verifies every file.
func (n *Node) Receive(ctx context.Context, encoded []byte, files io.Reader) (_ *Shard, err error) {
	var m manifest
	if err := json.Unmarshal(encoded, &m); err != nil || m.Version != manifestVersion {
		return nil, fmt.Errorf("the copy of a shard is not of version %d, which this Pyro reads", manifestVersion)
	}
	return n.createWith(func(s *Shard) error {
		files := bufio.NewReader(files)
		if err := s.receiveFeed(files, m.Feed); err != nil {
			return err
		}
		for _, imaged := range m.Segments {
			p := s.addSegment(imaged.Meta)
			if p.marks, err = scan.DecodeMarks(imaged.Marks); err != nil {
				return fault.Corrupt.Errorf("the copy of a shard has damaged marks: %w", err)
			}
			if err := n.receive(p.file.path, &imaged.Meta, files); err != nil {
				return err
			} else if err := p.file.Check(ctx); err != nil {
				return err
			}
		}
		s.layout, s.sweptAt = m.Layout, m.SweptAt
		maps.Copy(s.writers, m.Writers)
		return nil
	})
}

// addSegment names a file that is yet to be made.
func (s *Shard) addSegment(meta segment.Meta) *part {
	p := &part{file: s.newFile(s.nextFile.Add(1)-1, meta)}
	s.segments = append(s.segments, p)
	return p
}

// createWith makes a shard without a label, and lets fill give it segments. After a failure nothing is left of it.
func (n *Node) createWith(fill func(*Shard) error) (*Shard, error) {
	s, err := n.Create(nil)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	if err = fill(s); err == nil && len(s.segments) > 0 {
		err = syncDir(n.disk.FS, n.segmentDir)
	}
	if err == nil {
		err = s.commitCheckpoint(n.log.begin())
	}
	s.publish(true)
	if s.mu.Unlock(); err != nil {
		return nil, errors.Join(err, s.Drop())
	}
	return s, nil
}
