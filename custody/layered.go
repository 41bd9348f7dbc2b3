package custody

import (
	"context"
	"fmt"

	"github.com/sealdex/sealdex/internal/base"
)

const layeredScheme = "layered"

// Layered returns a KEK that needs both of two others. A key is wrapped by the operator's KEK and
// the result by the customer's, so either party can revoke access and the customer's custodian
// never sees a data key.
func Layered(customer, operator KeyWrapper) KeyWrapper {
	return &layered{customer: customer, operator: operator}
}

type layered struct{ customer, operator KeyWrapper }

func (l *layered) ID(ctx context.Context) (string, error) {
	customer, err := l.customer.ID(ctx)
	if err != nil {
		return "", inLayer("customer", err)
	}
	operator, err := l.operator.ID(ctx)
	if err != nil {
		return "", inLayer("operator", err)
	}
	if customer == operator {
		return "", base.Errorf(base.ErrInvalid, "both layers are the KEK %s; name two different keys", customer)
	}
	return layeredScheme + ":" + customer + "|" + operator, nil
}

func (l *layered) Wrap(ctx context.Context, key []byte, b Binding) ([]byte, error) {
	inner, err := l.operator.Wrap(ctx, key, b)
	if err != nil {
		return nil, inLayer("operator", err)
	}
	outer, err := l.customer.Wrap(ctx, inner, b)
	return outer, inLayer("customer", err)
}

func (l *layered) Unwrap(ctx context.Context, wrapped []byte, b Binding) ([]byte, error) {
	inner, err := l.customer.Unwrap(ctx, wrapped, b)
	if err != nil {
		return nil, inLayer("customer", err)
	}
	key, err := l.operator.Unwrap(ctx, inner, b)
	return key, inLayer("operator", err)
}

func (l *layered) Close() error { return Close(l.customer, l.operator) }

func inLayer(whose string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w (the %s's layer)", err, whose)
}
