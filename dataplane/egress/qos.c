#include "dataplane/egress/qos.h"

#include "dataplane/egress/pause.h"
#include "dataplane/egress/pfc.h"

void qos_configure(struct node *node)
{
	const struct qos_settings *settings = &node->config.settings.qos;
	struct node_qos *qos = &node->qos;

	qos->lossless = 0;
	qos->is_active = false;
	qos->limited = qos->scheduled = (uint16_t)(UINT16_MAX << CLASS_TC0);
	qos->strict = 1U << CLASS_PAUSE;
	memset(qos->class_of_dscp, 0, sizeof(qos->class_of_dscp));
	for (unsigned class = 0; class < CLASS_PAUSE; class ++) {
		const struct class_settings *given = &settings->classes[class];

		for (uint64_t dscp = qos_class_dscp(settings, class); dscp; dscp &= dscp - 1) {
			qos->class_of_dscp[__builtin_ctzll(dscp)] = class;
			qos->is_active = true;
		}
		if (qos_class_is_lossless(settings, class))
			qos->lossless |= 1U << (class - CLASS_TC0);
		if (given->buffer_bytes) {
			qos->limited |= 1U << class;
			qos->is_active = true;
		}
		if (given->weight || given->strict || given->ecn_max_bytes || given->buffer_bytes)
			qos->scheduled |= 1U << class;
		qos->strict |= (unsigned)given->strict << class;
	}
}

void qos_expire(struct port *port, uint64_t now_ns)
{
	port->node->now_ns = now_ns;
	if (port->pfc.refresh_ns <= now_ns)
		pfc_refresh(port, now_ns);
	pause_expire(port, now_ns);
}

void qos_review_pauses(struct port *port, uint64_t now_ns)
{
	port->pfc.refresh_ns = now_ns;
	qos_expire(port, now_ns);
}
