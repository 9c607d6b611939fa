package catalog

import (
	"context"
	"errors"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Member is a member of etcd.
type Member struct {
	ID uint64
	// URL is where the other members reach it.
	URL              string
	Learner, Started bool
}

// Members lists etcd's members, as a majority of them knows it.
func (c *Client) Members(ctx context.Context) (members []Member, err error) {
	err = c.Try(ctx, func(ctx context.Context, etcd *clientv3.Client) error {
		response, err := etcd.MemberList(ctx)
		if err != nil {
			return err
		}
		for _, m := range response.Members {
			members = append(members, Member{m.ID, m.PeerURLs[0], m.IsLearner, m.Name != ""})
		}
		return nil
	})
	return members, err
}

// changeMembers takes some refusals for success: they mean that the change has been made, or is to be tried later.
func (c *Client) changeMembers(ctx context.Context, change func(context.Context, *clientv3.Client) error) error {
	return c.Try(ctx, func(ctx context.Context, etcd *clientv3.Client) error {
		err := change(ctx, etcd)
		for _, harmless := range []error{
			rpctypes.ErrPeerURLExist, rpctypes.ErrTooManyLearners, rpctypes.ErrMemberNotFound, rpctypes.ErrMemberNotLearner, rpctypes.ErrMemberLearnerNotReady,
		} {
			if errors.Is(err, harmless) {
				return nil
			}
		}
		return err
	})
}

// AddLearner asks for a new member that does not vote.
func (c *Client) AddLearner(ctx context.Context, url string) error {
	return c.changeMembers(ctx, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.MemberAddAsLearner(ctx, []string{url})
		return err
	})
}

// PromoteMember lets a learner vote, if it has caught up.
func (c *Client) PromoteMember(ctx context.Context, id uint64) error {
	return c.changeMembers(ctx, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.MemberPromote(ctx, id)
		return err
	})
}

// RemoveMember removes a member.
func (c *Client) RemoveMember(ctx context.Context, id uint64) error {
	return c.changeMembers(ctx, func(ctx context.Context, etcd *clientv3.Client) error {
		_, err := etcd.MemberRemove(ctx, id)
		return err
	})
}
