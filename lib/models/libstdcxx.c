/* Models of the parts of libstdc++'s containers that come only as machine code.
 * They keep its layouts and invariants, so that the library can go on with what they build. */
#include "model.h"

/* A red-black tree has a header node, whose `parent` is the root and whose children are the least
 * and the greatest node. The header is red, and is its own grandparent. */
typedef struct TreeNode {
  enum { RED, BLACK } colour;
  struct TreeNode *parent, *child[2];
} TreeNode;

INLINE TreeNode *outermost(TreeNode *node, int side) {
  while (node->child[side])
    node = node->child[side];
  return node;
}

INLINE TreeNode *step(TreeNode *node, int side) {
  if (!side && node->colour == RED && node->parent->parent == node)
    return node->child[1];
  if (node->child[side])
    return outermost(node->child[side], !side);
  TreeNode *above = node->parent;
  while (node == above->child[side]) {
    node = above;
    above = above->parent;
  }
  /* Past the greatest node, the ascent may pass through the header and end at the root. */
  return side && node->child[1] == above ? node : above;
}

TreeNode *MODEL(_ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base)(TreeNode *n) { return step(n, 1); }
TreeNode *MODEL(_ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base)(TreeNode *n) {
  return step(n, 1);
}
TreeNode *MODEL(_ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base)(TreeNode *n) { return step(n, 0); }
TreeNode *MODEL(_ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base)(TreeNode *n) {
  return step(n, 0);
}

INLINE bool is_red(const TreeNode *node) { return node && node->colour == RED; }

INLINE void replace(TreeNode *header, TreeNode *old, TreeNode *node) {
  if (old == header->parent)
    header->parent = node;
  else
    old->parent->child[old == old->parent->child[1]] = node;
  if (node)
    node->parent = old->parent;
}

INLINE void attach(TreeNode *parent, int side, TreeNode *node) {
  parent->child[side] = node;
  if (node)
    node->parent = parent;
}

/* Rotates `node` to `side`. */
static void rotate(TreeNode *header, TreeNode *node, int side) {
  TreeNode *risen = node->child[!side];
  attach(node, !side, risen->child[side]);
  replace(header, node, risen);
  attach(risen, side, node);
}

static void mend_red_pair(TreeNode *header, TreeNode *node) {
  while (node != header->parent && is_red(node->parent)) {
    TreeNode *parent = node->parent, *top = parent->parent;
    int side = parent == top->child[1];
    top->colour = RED;
    if (is_red(top->child[!side])) {
      top->child[0]->colour = top->child[1]->colour = BLACK;
      node = top;
      continue;
    }
    if (node == parent->child[!side])
      rotate(header, parent, side);
    top->child[side]->colour = BLACK;
    rotate(header, top, !side);
    break;
  }
  header->parent->colour = BLACK;
}

void MODEL(_ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_)(bool on_left,
                                                                              TreeNode *node,
                                                                              TreeNode *parent,
                                                                              TreeNode *header) {
  node->colour = RED;
  node->child[0] = node->child[1] = NULL;
  node->parent = parent;
  if (parent == header) {
    header->parent = header->child[0] = header->child[1] = node;
  } else {
    parent->child[!on_left] = node;
    if (parent == header->child[!on_left])
      header->child[!on_left] = node;
  }
  mend_red_pair(header, node);
}

/* The paths through `node`, which may be null, have one black node too few. */
static void mend_short_path(TreeNode *header, TreeNode *node, TreeNode *parent) {
  while (node != header->parent && !is_red(node)) {
    int side = node != parent->child[0];
    if (is_red(parent->child[!side])) {
      parent->child[!side]->colour = BLACK;
      parent->colour = RED;
      rotate(header, parent, side);
    }
    TreeNode *sibling = parent->child[!side];
    if (!is_red(sibling->child[0]) && !is_red(sibling->child[1])) {
      sibling->colour = RED;
      node = parent;
      parent = parent->parent;
      continue;
    }
    if (!is_red(sibling->child[!side])) {
      rotate(header, sibling, !side);
      sibling = parent->child[!side];
    }
    sibling->colour = parent->colour;
    parent->colour = sibling->child[!side]->colour = BLACK;
    rotate(header, parent, side);
    return;
  }
  if (node)
    node->colour = BLACK;
}

TreeNode *MODEL(_ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_)(TreeNode *gone,
                                                                              TreeNode *header) {
  TreeNode *moved = gone->child[0] && gone->child[1] ? outermost(gone->child[1], 0) : gone;
  TreeNode *orphan = moved->child[!moved->child[0]], *parent = moved->parent;
  bool shortened = moved->colour == BLACK;
  for (int side = 0; side < 2; side++)
    if (header->child[side] == gone)
      header->child[side] = orphan ? outermost(orphan, side) : parent;
  replace(header, moved, orphan);
  if (moved != gone) {
    parent = parent == gone ? moved : parent;
    replace(header, gone, moved);
    attach(moved, 0, gone->child[0]);
    attach(moved, 1, gone->child[1]);
    moved->colour = gone->colour;
  }
  if (shortened)
    mend_short_path(header, orphan, parent);
  return gone;
}

/* Lists are cyclic. */
typedef struct ListNode {
  struct ListNode *next, *previous;
} ListNode;

INLINE void join(ListNode *first, ListNode *second) {
  first->next = second;
  second->previous = first;
}

void MODEL(_ZNSt8__detail15_List_node_base7_M_hookEPS0_)(ListNode *node, ListNode *position) {
  join(position->previous, node);
  join(node, position);
}

void MODEL(_ZNSt8__detail15_List_node_base9_M_unhookEv)(ListNode *node) {
  join(node->previous, node->next);
}

void MODEL(_ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_)(ListNode *position,
                                                                 ListNode *first, ListNode *end) {
  if (position == end)
    return;
  ListNode *last = end->previous;
  join(first->previous, end);
  join(position->previous, first);
  join(last, position);
}

void MODEL(_ZNSt8__detail15_List_node_base10_M_reverseEv)(ListNode *head) {
  ListNode *node = head;
  do {
    ListNode *next = node->next;
    node->next = node->previous;
    node->previous = next;
    node = next;
  } while (node != head);
}

INLINE void adopt(ListNode *head, ListNode *first, ListNode *last, const ListNode *old_head) {
  join(head, first == old_head ? head : first);
  join(last == old_head ? head : last, head);
}

void MODEL(_ZNSt8__detail15_List_node_base4swapERS0_S1_)(ListNode *a, ListNode *b) {
  ListNode *first = a->next, *last = a->previous;
  adopt(a, b->next, b->previous, b);
  adopt(b, first, last, a);
}

PURE void *OWN(__dynamic_cast)(const void *object, const void *from, const void *to,
                               ptrdiff_t hint);

/* A hint that is not negative is the offset of the one base of that type in the class to cast to.
 * With it, the analysis can keep the object's members apart. */
void *MODEL(__dynamic_cast)(char *object, const void *from, const void *to, ptrdiff_t hint) {
  char *cast = OWN(__dynamic_cast)(object, from, to, hint);
  if (!cast)
    return NULL;
  if (hint >= 0 && cast != object - hint)
    __adlir_fail("error: this dynamic_cast goes between two bases of one type; cast to void * "
                 "first [ad-unsupported]");
  return hint >= 0 ? object - hint : object + (ptrdiff_t)((uintptr_t)cast - (uintptr_t)object);
}
