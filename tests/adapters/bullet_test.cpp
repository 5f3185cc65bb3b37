#include <btBulletDynamicsCommon.h>

#include <memory>
#include <vector>

#include "adapters/host.hpp"

namespace {

// Bullet does not check for null.
using BulletHooks = strata::BoundCallbacks<struct BulletTag, strata::OnFailure::kCallHandler>;
using Bullet = strata_test::HostTest;

TEST_F(Bullet, DropsBoxesOnItsOwnHeap) {
  BulletHooks::Bind(heap_);
  btAlignedAllocSetCustomAligned(BulletHooks::AlignedAlloc, BulletHooks::Free);
  btDefaultCollisionConfiguration configuration;
  btCollisionDispatcher dispatcher(&configuration);
  btDbvtBroadphase broadphase;
  btSequentialImpulseConstraintSolver solver;
  btStaticPlaneShape plane({0, 1, 0}, 0);
  btBoxShape cube({0.5F, 0.5F, 0.5F});
  btRigidBody ground(0, nullptr, &plane);
  std::vector<std::unique_ptr<btRigidBody>> boxes;
  btDiscreteDynamicsWorld world(&dispatcher, &broadphase, &solver, &configuration);

  world.addRigidBody(&ground);
  for (int i = 0; i != 50; ++i) {
    boxes.push_back(std::make_unique<btRigidBody>(1.0F, nullptr, &cube));
    boxes.back()->translate({static_cast<btScalar>(2 * i), 3, 0});
    world.addRigidBody(boxes.back().get());
  }
  for (int step = 0; step != 120; ++step) world.stepSimulation(1.0F / 60, 0);

  for (const auto& box : boxes) {
    EXPECT_NEAR(box->getWorldTransform().getOrigin().y(), 0.5, 0.05);
    EXPECT_TRUE(heap_.Owns(box.get()));
  }
  EXPECT_GT(heap_.GetStats().used, 3 * strata_test::kMiB);
}

}  // namespace
