#include "snapshots/rollbacks.hpp"
#include "workloads/bullet_world.hpp"

namespace strata_test {
namespace {

TEST(Rollback, BulletWithContacts) {
  strata::SnapshotHeap heap({.name = "bullet", .budget = 8 * kMiB});
  auto* pile = strata::bench::BulletWorld::Make(heap, 18, 128);
  int fewest_contacts = INT_MAX;
  ExpectExactRollbacks(heap, [&](unsigned input) {
    btRigidBody& box = *pile->boxes[static_cast<int>(input % 18)];
    box.applyCentralImpulse(
        {static_cast<btScalar>(input % 101) / 50 - 1, 0.5F, static_cast<btScalar>(input % 7) / 6 - 0.5F});
    // This frees and makes a proxy, its pairs and their contacts.
    if (input % 8 == 0) {
      pile->world.removeRigidBody(&box);
      pile->world.addRigidBody(&box);
    }
    pile->Step();

    std::string state;
    const auto append = [&state](const btVector3& v) { AppendBytes(state, &v.x(), 3 * sizeof(btScalar)); };
    for (int i = 0; i != pile->boxes.size(); ++i) {
      const btTransform& place = pile->boxes[i]->getWorldTransform();
      for (const btVector3& v : {place.getOrigin(), place.getBasis()[0], place.getBasis()[1],
                                 pile->boxes[i]->getLinearVelocity(), pile->boxes[i]->getAngularVelocity()}) {
        append(v);
      }
    }
    int contacts = 0;
    for (int i = 0; i != pile->dispatcher.getNumManifolds(); ++i) {
      const btPersistentManifold& manifold = *pile->dispatcher.getManifoldByIndexInternal(i);
      for (int j = 0; j != manifold.getNumContacts(); ++j, ++contacts)
        AppendBytes(state, &manifold.getContactPoint(j).m_appliedImpulse, sizeof(btScalar));
    }
    fewest_contacts = std::min(fewest_contacts, contacts);
    return state;
  });
  EXPECT_GT(fewest_contacts, 10);
  heap.Delete(pile);
  EXPECT_EQ(heap.GetStats().blocks, 0U);
}

}  // namespace
}  // namespace strata_test
