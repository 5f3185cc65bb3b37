// Stacks of boxes in a Bullet world that lies wholly in one heap. A test rolls it back too.
#pragma once

#include <btBulletDynamicsCommon.h>

#include "strata/adapters/callbacks.hpp"
#include "strata/allocators/snapshot_heap.hpp"

namespace strata::bench {

struct BulletWorld : detail::Immovable {
  using Hooks = BoundCallbacks<BulletWorld, OnFailure::kCallHandler>;

  /// `pool` is the size of Bullet's two pools of contacts, which a default world sets to 4096.
  [[nodiscard]] static BulletWorld* Make(SnapshotHeap& heap, int count, int pool) {
    Hooks::Bind(heap);
    btAlignedAllocSetCustomAligned(Hooks::AlignedAlloc, Hooks::Free);
    btDefaultCollisionConstructionInfo info;
    info.m_defaultMaxPersistentManifoldPoolSize = info.m_defaultMaxCollisionAlgorithmPoolSize = pool;
    return heap.New<BulletWorld>(info, count);
  }

  BulletWorld(const btDefaultCollisionConstructionInfo& info, int count) : configuration(info) {
    world.addRigidBody(&ground);
    btVector3 inertia;
    cube.calculateLocalInertia(1, inertia);
    for (int i = 0; i != count; ++i) {
      auto* box = new btRigidBody(1, nullptr, &cube, inertia);  // Bullet's own `new`, which calls the hooks.
      const int stack = i / 3;
      const int row = stack / 16;
      box->translate(btVector3(btScalar(stack % 16) * 1.1F, btScalar(i % 3) + 0.5F, btScalar(row) * 1.1F));
      box->setActivationState(DISABLE_DEACTIVATION);
      world.addRigidBody(box);
      boxes.push_back(box);
    }
    for (int frame = 0; frame != 10; ++frame) Step();
  }
  ~BulletWorld() {
    for (int i = 0; i != boxes.size(); ++i) {
      world.removeRigidBody(boxes[i]);
      delete boxes[i];
    }
  }

  void Step() { world.stepSimulation(1.0F / 60, 0); }

  btDefaultCollisionConfiguration configuration;
  btCollisionDispatcher dispatcher{&configuration};
  btDbvtBroadphase broadphase;
  btSequentialImpulseConstraintSolver solver;
  btStaticPlaneShape plane{{0, 1, 0}, 0};
  btBoxShape cube{{0.5F, 0.5F, 0.5F}};
  btRigidBody ground{0, nullptr, &plane};
  btAlignedObjectArray<btRigidBody*> boxes;
  btDiscreteDynamicsWorld world{&dispatcher, &broadphase, &solver, &configuration};
};

}  // namespace strata::bench
